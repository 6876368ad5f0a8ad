/** The members of a valid JSON object, each value as its own text, so that no number is rounded. */
export function jsonMembers(json: string): Map<string, string> {
  const members = new Map<string, string>();
  let depth = 0;
  let name: string | null = null;
  let start = 0;
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') {
      const opening = at;
      for (at++; at < json.length && json[at] !== '"'; at++) if (json[at] === "\\") at++;
      name ??= JSON.parse(json.slice(opening, at + 1)) as string;
    } else if (character === "{" || character === "[") depth++;
    else if (character === ":" && depth === 1) start = at + 1;
    else if (character === "," || character === "}" || character === "]") {
      if (depth === 1 && name !== null) {
        members.set(name, json.slice(start, at).trim());
        name = null;
      }
      if (character !== ",") depth--;
    }
  }
  return members;
}
