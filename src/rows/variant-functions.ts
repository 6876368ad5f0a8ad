import { BLOB, type DuckDBBlobValue, type DuckDBConnection, DuckDBScalarFunction, VARCHAR } from "@duckdb/node-api";
import type { DuckDBType, DuckDBValue } from "@duckdb/node-api";
import { AuditError } from "../model/errors.js";
import { refusal } from "./duckdb-errors.js";
import { maskVariant } from "./mask-keys.js";
import { canonicalJson } from "./variant-json.js";
import { shreddedVariantToJson, variantToJson } from "./variant.js";

const UNDECODABLE = new AuditError("corrupt", "A variant value can't be decoded. Check the table with its own engine.");

/** The functions that `staged-types.ts` calls on variants. */
export function registerVariantFunctions(connection: DuckDBConnection): void {
  const bytes = (blob: DuckDBValue | undefined): Buffer => Buffer.from((blob as DuckDBBlobValue).bytes);
  register(connection, "variant_to_json", [BLOB, BLOB], ([meta, value]) => variantToJson(bytes(meta), bytes(value)));
  register(connection, "shredded_variant_to_json", [BLOB, VARCHAR], ([meta, json]) =>
    shreddedVariantToJson(bytes(meta), json as string),
  );
  register(connection, "variant_canonical_json", [VARCHAR, VARCHAR], ([json, types]) =>
    canonicalJson(json as string, types as string),
  );
  register(connection, "variant_masked", [VARCHAR, VARCHAR], ([text, how]) =>
    maskVariant(text as string, how as string),
  );
}

function register(
  connection: DuckDBConnection,
  name: string,
  parameterTypes: DuckDBType[],
  convert: (values: DuckDBValue[]) => string,
): void {
  connection.registerScalarFunction(
    DuckDBScalarFunction.create({
      name,
      parameterTypes,
      returnType: VARCHAR,
      mainFunction(call, input, output) {
        try {
          input.getRows().forEach((row, index) => output.setItem(index, row.includes(null) ? null : convert(row)));
          output.flush();
        } catch (error) {
          const { kind, message } = error instanceof AuditError ? error : UNDECODABLE;
          call.setError(refusal(kind, message));
        }
      },
    }),
  );
}
