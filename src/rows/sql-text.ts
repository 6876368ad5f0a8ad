/** A DuckDB string literal. SQL text can't hold NUL, so that is spliced in. */
export function literal(text: string): string {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  return text.includes("\0") ? `(${quoted.replaceAll("\0", "' || chr(0) || '")})` : quoted;
}

export function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

let lambdas = 0;

/** A call with a lambda whose parameter no enclosing one uses. */
export function eachElement(
  list: string,
  body: (element: string) => string,
  call: "list_transform" | "list_filter" = "list_transform",
): string {
  const element = `e${lambdas++ % 1_000_000}`;
  return `${call}(${list}, lambda ${element}: ${body(element)})`;
}

/** A staged struct. A null struct stays apart from one whose fields are all null. */
export function structUnlessNull(original: string, fields: string[]): string {
  const members = fields.length > 0 ? fields.map((field, index) => `f${index} := ${field}`) : ["f0 := NULL::BOOLEAN"];
  return `CASE WHEN ${original} IS NOT NULL THEN struct_pack(${members.join(", ")}) END`;
}
