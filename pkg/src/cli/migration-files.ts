import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { CliError } from "./database.ts";

export interface Migration {
  version: number;
  name: string;
  checksum: string;
  sql: string;
}

const SHIPPED = fileURLToPath(new URL("../../../migrations/postgres", import.meta.url));

/** Reads the `NNNN_name.sql` files of a folder, oldest first. */
export async function readMigrations(dir = SHIPPED): Promise<Migration[]> {
  const files = (await readdir(dir)).filter((file) => /^\d{4}_.+\.sql$/.test(file)).sort();
  const migrations = await Promise.all(files.map((file) => readMigration(join(dir, file))));

  const twin = migrations.find(({ version }, index) => version === migrations[index - 1]?.version);
  if (twin) throw new CliError(`Migration ${twin.name} has the same number as another. Renumber it.`);
  return migrations;
}

async function readMigration(path: string): Promise<Migration> {
  const name = basename(path, ".sql");
  // Git on Windows checks text out with CRLF, which must not look like an edit.
  const sql = (await readFile(path, "utf8")).replaceAll("\r\n", "\n");
  const checksum = createHash("sha256").update(sql).digest("hex");
  return { version: Number.parseInt(name, 10), name, checksum, sql };
}
