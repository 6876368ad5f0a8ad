/**
 * Reads a map or struct of strings from a column-based result. Spark writes `{"name":"value",…}` there and escapes
 * nothing, while Delta's values are often JSON themselves, so this is not JSON and has to be split by its shape.
 */
export function parseMapText(text: string): Record<string, string | null> {
  const entries: [string, string | null][] = [];
  const name = /[{,]"([^"]*)":(null|")/y;
  for (let found = name.exec(text); found; found = name.exec(text)) {
    const start = name.lastIndex;
    if (found[2] === "null") {
      entries.push([found[1] ?? "", null]);
      continue;
    }
    const end = valueEnd(text, start);
    entries.push([found[1] ?? "", text.slice(start, end)]);
    name.lastIndex = end + 1;
  }
  return Object.fromEntries(entries);
}

/** The closing quote: the first that a name or the end follows, past any JSON that the value opens with. */
function valueEnd(text: string, start: number): number {
  const boundary = /"(?=,"[^"]*":(?:null|")|(?:\})$)/g;
  boundary.lastIndex = jsonEnd(text, start) ?? start;
  return boundary.exec(text)?.index ?? text.length;
}

function jsonEnd(text: string, start: number): number | undefined {
  if (text[start] !== "{" && text[start] !== "[") return undefined;
  let depth = 0;
  let quoted = false;
  for (let at = start; at < text.length - 2; at++) {
    const char = text[at];
    if (quoted && char === "\\") at++;
    else if (char === '"') quoted = !quoted;
    else if (!quoted && (char === "{" || char === "[")) depth++;
    else if (!quoted && (char === "}" || char === "]") && --depth === 0) {
      return isJson(text.slice(start, at + 1)) ? at + 1 : undefined;
    }
  }
  return undefined;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
