import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

const STORE_LIMIT_MS = 120_000;

interface QueryCounter {
  sql: string;
  /** How long earlier work may take to show in the count. */
  lagMs: number;
}

const STATEMENTS: QueryCounter = {
  sql: `select coalesce(sum(calls), 0) as value
        from pg_stat_statements join pg_database on pg_database.oid = dbid
        where datname = current_database() and query not like '%pg_stat_statements%'`,
  lagMs: 0,
};

/** Needs no extension, but also counts autovacuum and the reading itself. */
const TRANSACTIONS: QueryCounter = {
  sql: `select xact_commit + xact_rollback as value
        from pg_stat_database where datname = current_database()`,
  lagMs: 11_000,
};

/** A read-only view of the PostgreSQL database behind a server. */
export class Database {
  readonly #pool: pg.Pool;

  constructor(url: string) {
    this.#pool = new pg.Pool({ connectionString: url, max: 1, idleTimeoutMillis: 0 });
    // An idle connection that drops is replaced, and the next query reports any lasting fault.
    this.#pool.on("error", () => {});
  }

  /** Counts what all other clients ask of the database over a span of time. */
  async queriesPerSecond(spanMs: number): Promise<number> {
    const counter = (await this.#read("select count(to_regclass('pg_stat_statements')) as value"))
      ? STATEMENTS
      : TRANSACTIONS;
    await sleep(counter.lagMs);
    const before = await this.#read(counter.sql);
    const start = performance.now();
    await sleep(spanMs);
    const queries = (await this.#read(counter.sql)) - before;
    return (queries * 1000) / (performance.now() - start);
  }

  /** The size of schema `viby`, with its indexes and TOAST tables. */
  bytes(): Promise<number> {
    return this.#read(
      `select sum(pg_total_relation_size(relid)) as value
       from pg_stat_user_tables where schemaname = 'viby'`,
    );
  }

  /** Waits until a version has reached Postgres and the schema has stopped growing. */
  async stored(versionId: string): Promise<void> {
    const deadline = performance.now() + STORE_LIMIT_MS;
    const sql = "select count(*) as value from viby.versions where id = $1";
    let lastSize: number | undefined;
    while (performance.now() < deadline) {
      if (await this.#read(sql, [versionId])) {
        const size = await this.bytes();
        if (size === lastSize) return;
        lastSize = size;
      }
      await sleep(100);
    }
    throw new Error(`Version ${versionId} never reached Postgres`);
  }

  close(): Promise<void> {
    return this.#pool.end();
  }

  async #read(sql: string, values: string[] = []): Promise<number> {
    const { rows } = await this.#pool.query<{ value: string }>(sql, values);
    return Number(rows[0]?.value);
  }
}
