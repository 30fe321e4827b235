import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CliError, UnreachableError } from "../../pkg/src/cli/database.ts";
import { migrate } from "../../pkg/src/cli/migrations.ts";
import { ScriptError, say } from "../shell.js";
import { onShutDown } from "../shutdown.js";
import type { Settings } from "./settings.ts";

export interface Database {
  url: string;
  /** For the terminal, so without a password that matters. */
  description: string;
}

/** How long a Postgres that is still starting gets, before the address is taken to be wrong. */
const PATIENCE_MS = 60_000;

/** Starts the embedded database unless another is named, and brings the schema up to date. */
export async function prepareDatabase({ databaseUrl, stateDir }: Settings): Promise<Database> {
  const database = databaseUrl ? external(databaseUrl) : await embedded(stateDir);
  const deadline = Date.now() + PATIENCE_MS;
  for (let tries = 0; ; tries++) {
    try {
      await migrate(database.url, { onApplied: (name) => say(`Applied migration ${name}.`) });
      return database;
    } catch (error) {
      if (!(error instanceof CliError)) throw error;
      if (!(error instanceof UnreachableError) || Date.now() > deadline) throw new ScriptError(error.message);
      if (tries === 0) say(`${error.message}. Trying for ${PATIENCE_MS / 1000} s more.`);
      await sleep(500);
    }
  }
}

function external(url: string): Database {
  const { host, pathname } = new URL(url);
  return { url, description: `PostgreSQL at ${host}${pathname}` };
}

async function embedded(stateDir: string): Promise<Database> {
  const { startEmbeddedPostgres } = await import("../local/pglite.ts");
  const { url, stop } = await startEmbeddedPostgres({ dir: join(stateDir, "pglite") });
  onShutDown(stop);
  return { url, description: `embedded (PGlite) at ${url}` };
}
