// Runs a command with DATABASE_URL pointing at a new Postgres server.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { startPostgres } from "../test/support/servers.js";

const [command, ...args] = process.argv.slice(2);
const postgres = await startPostgres();
const child = spawn(command!, args, { stdio: "inherit", env: { ...process.env, DATABASE_URL: postgres.url } });
const [code] = await once(child, "exit");
await postgres.remove();
process.exitCode = code ?? 1;
