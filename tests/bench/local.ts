import { randomBytes } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { withDatabase } from "../../pkg/src/cli/database.ts";
import { migrate } from "../../pkg/src/cli/migrations.ts";
import { freePort } from "../../scripts/local/ports.ts";
import { startPostgres } from "../../scripts/local/postgres.ts";
import { startWorker } from "../../scripts/local/worker.ts";
import { inRepo } from "../../scripts/paths.js";
import type { ServerAddress } from "./server.ts";

/** Starts the basic example, which leaves every option at its default. `stack` stops it again. */
export async function startLocalServer(
  stack: AsyncDisposableStack,
  vars: Record<string, string>,
): Promise<ServerAddress & { credentials: { secret: string } }> {
  const databaseUrl = await startDatabase(stack);
  await migrate(databaseUrl);
  const secret = randomBytes(32).toString("hex");
  const worker = await startWorker({
    entry: inRepo("examples/basic/worker.ts"),
    port: await freePort(),
    stateDir: await temporaryFolder(stack),
    databaseUrl,
    vars: { VIBY_JWT_SECRET: secret, VIBY_MODEL: "openai-compatible/scripted", OPENAI_API_KEY: "unused", ...vars },
    quiet: true,
  });
  stack.defer(() => worker.stop());
  return { url: `${worker.url}/api/viby`, credentials: { secret }, databaseUrl };
}

/** Starts a new PostgreSQL cluster with its defaults, fsync among them, and a count of statements. */
export async function startDatabase(stack: AsyncDisposableStack): Promise<string> {
  const postgres = await startPostgres({ dir: await temporaryFolder(stack) });
  stack.defer(() => postgres.stop());
  await withDatabase(postgres.url, async (client) => {
    await client.query("create extension pg_stat_statements");
    await client.query("alter system set shared_preload_libraries = pg_stat_statements");
  });
  await postgres.stop();
  await postgres.start();
  return postgres.url;
}

export async function temporaryFolder(stack: AsyncDisposableStack): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "viby-bench-"));
  stack.defer(() => rm(folder, { recursive: true, force: true }));
  return folder;
}
