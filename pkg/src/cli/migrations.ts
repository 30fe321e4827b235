import type { Client } from "pg";
import { CliError, messageOf, withDatabase } from "./database.ts";
import { type Migration, readMigrations } from "./migration-files.ts";

export interface MigrationStatus {
  version: number;
  /** The file's name without `.sql`, such as `0001_chats`. */
  name: string;
  /**
   * `changed`: the file differs from the one that was applied.
   * `unknown`: the database has it, and this release does not.
   */
  state: "applied" | "pending" | "changed" | "unknown";
  appliedAt?: Date;
}

export interface MigrationOptions {
  /** The folder of `NNNN_name.sql` files. By default, the one in this package. */
  dir?: string;
  /** Called as each migration commits. */
  onApplied?: (name: string) => void;
}

interface Applied {
  version: number;
  name: string;
  checksum: string;
  applied_at: Date;
}

/** The advisory lock's key: "viby" in ASCII. */
const LOCK = 0x76696279;

/** Compares the database with this release's migrations, and writes nothing. */
export async function status(databaseUrl: string, { dir }: MigrationOptions = {}): Promise<MigrationStatus[]> {
  const migrations = await readMigrations(dir);
  return withDatabase(databaseUrl, async (db) => compare(migrations, await readApplied(db)));
}

/** Applies the pending migrations, each in its own transaction, and returns their names. */
export async function migrate(databaseUrl: string, { dir, onApplied }: MigrationOptions = {}): Promise<string[]> {
  const migrations = await readMigrations(dir);
  return withDatabase(databaseUrl, async (db) => {
    const names: string[] = [];
    for (;;) {
      const applied = await applyNext(db, migrations);
      if (!applied) return names;
      names.push(applied.name);
      onApplied?.(applied.name);
    }
  });
}

/** Throws if the database's history is not one that this release can go on from. */
export function assertConsistent(statuses: MigrationStatus[]): void {
  for (const { name, state } of statuses) {
    if (state === "changed") {
      throw new CliError(
        `Migration ${name} has changed since it was applied. Restore the file, and put the change in a new migration.`,
      );
    }
    if (state === "unknown") {
      throw new CliError(
        `The database has migration ${name}, which this release of viby-edge does not know. Upgrade viby-edge.`,
      );
    }
  }
}

/**
 * The lock belongs to the transaction, and the history is read under it. So runs that overlap take
 * turns, even through a transaction pooler. On a throw, closing the connection rolls back.
 */
async function applyNext(db: Client, migrations: Migration[]): Promise<Migration | undefined> {
  // A stricter default level would take its snapshot before the wait for the lock.
  await db.query("begin isolation level read committed");
  await db.query("select pg_advisory_xact_lock($1)", [LOCK]);
  const statuses = compare(migrations, await readApplied(db));
  assertConsistent(statuses);

  const pending = statuses.find(({ state }) => state === "pending");
  const next = migrations.find(({ version }) => version === pending?.version);
  try {
    if (next) await apply(db, next);
    await db.query("commit");
  } catch (cause) {
    if (!next) throw cause;
    throw new CliError(`Migration ${next.name} failed and was rolled back: ${messageOf(cause)}`, { cause });
  }
  return next;
}

async function apply(db: Client, { version, name, checksum, sql }: Migration): Promise<void> {
  // `create schema if not exists` needs a privilege that a role given a ready-made schema may lack.
  const { rows } = await db.query("select to_regnamespace('viby') as schema");
  if (!rows[0].schema) await db.query("create schema viby");
  await db.query(`
    create table if not exists viby.migrations (
      version integer primary key,
      name text not null,
      checksum text not null,
      applied_at timestamptz not null default now()
    )`);
  await db.query(sql);
  await db.query("insert into viby.migrations (version, name, checksum) values ($1, $2, $3)", [
    version,
    name,
    checksum,
  ]);
}

async function readApplied(db: Client): Promise<Applied[]> {
  // A catalogue query sees a table that another run has just made, where a cached look-up may not.
  const table = await db.query("select from pg_tables where schemaname = 'viby' and tablename = 'migrations'");
  if (table.rowCount === 0) return [];
  return (await db.query<Applied>("select version, name, checksum, applied_at from viby.migrations")).rows;
}

function compare(migrations: Migration[], applied: Applied[]): MigrationStatus[] {
  const statuses = new Map<number, MigrationStatus>();
  for (const { version, name } of migrations) statuses.set(version, { version, name, state: "pending" });
  for (const { version, name, checksum, applied_at: appliedAt } of applied) {
    const file = migrations.find((migration) => migration.version === version);
    const ifKnown = file?.checksum === checksum ? "applied" : "changed";
    statuses.set(version, { version, name, state: file ? ifKnown : "unknown", appliedAt });
  }
  return [...statuses.values()].sort((a, b) => a.version - b.version);
}
