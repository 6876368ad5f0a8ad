// JSON is handled as text wherever parsing it would round a number.

const COLON = /\s*:/y;

/** Where the string that opens at `opening` ends. A regular expression would run out of stack on a long one. */
export function stringEnd(json: string, opening: number): number {
  let at = opening + 1;
  while (at < json.length && json[at] !== '"') at += json[at] === "\\" ? 2 : 1;
  return at + 1;
}

/** Rewrites each string of a JSON text. `rewrite` returns JSON text, or `null` to keep the string. */
export function mapJsonStrings(json: string, rewrite: (value: string, isKey: boolean) => string | null): string {
  let [result, copied] = ["", 0];
  for (let opening; (opening = json.indexOf('"', copied)) >= 0;) {
    const end = (COLON.lastIndex = stringEnd(json, opening));
    const token = json.slice(opening, end);
    result += json.slice(copied, opening) + (rewrite(JSON.parse(token) as string, COLON.test(json)) ?? token);
    copied = end;
  }
  return result + json.slice(copied);
}

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** A string's bytes in the row encoding: a JSON string, or `{"$base64"}` where jsonb would refuse it. */
export function encodeStringBytes(bytes: Uint8Array): string {
  try {
    if (!bytes.includes(0)) return JSON.stringify(utf8.decode(bytes));
  } catch {
    // Invalid UTF-8 is kept byte for byte below.
  }
  return `{"$base64":"${Buffer.from(bytes).toString("base64")}"}`;
}

/** An object's key must be a string, so any other encoded value stands there as its JSON text. */
export function asJsonKey(encoded: string): string {
  return encoded.startsWith('"') ? encoded : JSON.stringify(encoded);
}

/** The same JSON, with the strings that jsonb refuses (NUL, lone surrogates) in a form that it takes. */
export function storableJson(json: string): string {
  if (!/\\u(0000|d[89a-f])/i.test(json)) return json;
  return mapJsonStrings(json, (value, isKey) => {
    const encoded = encodeStringBytes(Buffer.from(value));
    return isKey ? asJsonKey(encoded) : encoded;
  });
}

/** One spelling for each value: no exponent, no trailing zeros, no negative zero. */
export function canonicalNumber(number: string): string {
  const [, sign = "", whole = "", fraction = "", exponent = "0"] =
    /^(-?)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i.exec(number) ?? [];
  const point = whole.length + Number(exponent);
  const digits = "0".repeat(Math.max(0, -point)) + (whole + fraction).padEnd(point, "0");
  const before = digits.slice(0, Math.max(0, point)).replace(/^0+/, "") || "0";
  const after = digits.slice(Math.max(0, point)).replace(/0+$/, "");
  if (before === "0" && !after) return "0";
  return sign + before + (after ? `.${after}` : "");
}

export function jsonText(value: unknown): string {
  return storableJson(JSON.stringify(value));
}
