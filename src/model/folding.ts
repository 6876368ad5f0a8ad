// Comparing text whatever its case, in Postgres as here. A database's own `lower` follows its locale, which may know only ASCII.

export function foldText(text: string): string {
  return Array.from(text.trim().normalize(), foldCharacter).join("");
}

/** SQL that folds `text` as `foldText` does, as far as the characters of `sought` go. */
export function foldedSql(text: string, sought: string): string {
  const letters = [...new Set(foldText(sought))].filter((letter) => letter > "\x7f");
  const ascii = `lower(${/[^\0-\x7f]/.test(sought) ? `normalize(${text})` : text} COLLATE "C")`;
  const pairs = letters
    .flatMap((letter) => [letter.toUpperCase(), letter === "σ" ? "ς" : ""].map((other) => [other, letter] as const))
    .filter(([other, letter]) => other !== letter && foldCharacter(other) === letter);
  if (pairs.length === 0) return ascii;
  // They are letters, so none needs quoting.
  return `translate(${ascii}, '${pairs.map(([other]) => other).join("")}', '${pairs.map(([, letter]) => letter).join("")}')`;
}

function foldCharacter(character: string): string {
  const lower = character === "ς" ? "σ" : character.toLowerCase();
  return Array.from(lower).length === 1 ? lower : character;
}
