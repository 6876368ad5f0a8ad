// Writes config/config.schema.json from the validator, so that editors and the product agree.
import { writeFileSync } from "node:fs";
import { jsonSchema } from "../src/config/file-schema.js";

writeFileSync(new URL("../config/config.schema.json", import.meta.url), `${JSON.stringify(jsonSchema(), null, 2)}\n`);
