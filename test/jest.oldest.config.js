// `npm run test:oldest-postgres`: migrations, the upgrade, questions, erasure and proof on Postgres 14.
import { execFileSync } from "node:child_process";
import system from "./jest.system.config.js";

process.env.POSTGRES_BIN = execFileSync("test/tools/install-postgres.sh", ["14"], { encoding: "utf8" }).trim();

export default {
  ...system,
  testMatch: [
    "**/test/archive/{definitions,kysely}.test.ts",
    "**/test/system/blocks.test.ts",
    "**/test/release/{hashes,upgrade}.test.ts",
    "**/test/questions/{answers,cookbook}.test.ts",
    "**/test/retention/{expiry,privacy}.test.ts",
    "**/test/proof/definitions.test.ts",
  ],
};
