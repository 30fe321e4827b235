import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { Client } from "pg";
import { startPostgres } from "../../scripts/local/postgres.ts";

/** Runs one statement on its own connection, and returns the rows. */
export async function query(url: string, sql: string) {
  const client = new Client(url);
  await client.connect();
  try {
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}

/** Runs PostgreSQL until the calling file's tests end. */
export async function startCluster() {
  const dir = await mkdtemp(join(tmpdir(), "viby-cli-"));
  const postgres = await startPostgres({ dir: join(dir, "postgres") });
  after(async () => {
    await postgres.stop();
    await rm(dir, { recursive: true });
  });

  let count = 0;
  return {
    dir,
    postgres,
    url: postgres.url,
    /** Makes an empty database, and returns its URL. */
    async newDatabase(options = ""): Promise<string> {
      const name = `db${++count}`;
      await query(postgres.url, `create database ${name} ${options}`);
      return new URL(name, postgres.url).href;
    },
  };
}
