/** A DuckDB string literal. SQL text can't hold NUL, so that is spliced in. */
export function literal(text: string): string {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  return text.includes("\0") ? `(${quoted.replaceAll("\0", "' || chr(0) || '")})` : quoted;
}

export function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

let lambdas = 0;

/** `list_transform`, with a parameter that no enclosing lambda uses. */
export function eachElement(list: string, body: (element: string) => string): string {
  const element = `e${lambdas++ % 1_000_000}`;
  return `list_transform(${list}, lambda ${element}: ${body(element)})`;
}

/** A staged struct. A null struct stays apart from one whose fields are all null. */
export function structUnlessNull(original: string, fields: string[]): string {
  const members = fields.length > 0 ? fields.map((field, index) => `f${index} := ${field}`) : ["f0 := NULL::BOOLEAN"];
  return `CASE WHEN ${original} IS NOT NULL THEN struct_pack(${members.join(", ")}) END`;
}
