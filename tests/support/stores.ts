import { cp, glob, rm } from "node:fs/promises";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import pg from "pg";
import type { Json } from "./contract.ts";
import { until } from "./wait.ts";

interface Places {
  databaseUrl: string;
  origin: string;
  stateDir: string;
}

/** Looks behind the API, at what Postgres, R2 and the Durable Objects hold. */
export class Stores {
  readonly #places: Places;
  readonly #objectsDir: string;

  constructor(places: Places) {
    this.#places = places;
    this.#objectsDir = join(places.stateDir, "workerd/v3/do");
  }

  /** Connects for each query, since tests restart the server. */
  async query(sql: string, ...values: unknown[]): Promise<Json[]> {
    const client = new pg.Client(this.#places.databaseUrl);
    await client.connect();
    try {
      return (await client.query(sql, values)).rows;
    } finally {
      await client.end();
    }
  }

  /** A chat's rows in each Postgres table that has any. */
  async rows(chatId: string): Promise<Record<string, number>> {
    return Object.fromEntries((await this.#measure(chatId)).map(({ name, rows }) => [name, rows]));
  }

  /** The size of a chat's rows as Postgres stores them. */
  async bytes(chatId: string): Promise<number> {
    return (await this.#measure(chatId)).reduce((sum, { bytes }) => sum + bytes, 0);
  }

  /** Waits for the outbox to deliver a version. */
  async versionFlushed(version: Json): Promise<void> {
    const sql = "select from viby.versions where chat_id = $1 and id = $2";
    await until("Postgres has the version", async () => (await this.query(sql, version.chatId, version.id)).length);
  }

  /** Waits for the outbox to deliver the last of these events. */
  async eventsFlushed(events: Json[]): Promise<void> {
    const sql = "select from viby.events where generation_id = $1 and cursor = $2";
    const { generationId, cursor } = events.at(-1);
    await until("Postgres has the events", async () => (await this.query(sql, generationId, cursor)).length);
  }

  async bucketKeys(chatId: string): Promise<string[]> {
    return (await (await fetch(`${this.#places.origin}/host/bucket?prefix=chats/${chatId}/`)).json()) as string[];
  }

  /** Whether any row of any Durable Object holds this text. */
  async objectsHold(text: string): Promise<boolean> {
    // workerd keeps its files locked, so read a copy.
    const copy = join(this.#places.stateDir, "objects-copy");
    await rm(copy, { recursive: true, force: true });
    await cp(this.#objectsDir, copy, { recursive: true, filter: (path) => !path.endsWith("-shm") });
    for await (const file of glob(join(copy, "**/*.sqlite"))) {
      using database = new DatabaseSync(file, { readBigInts: true });
      const tables = database.prepare("select name from sqlite_schema where type = 'table'").all();
      const rows = tables.flatMap(({ name }) => database.prepare(`select * from "${name}"`).all());
      const values = rows.flatMap((row) => Object.values(row));
      if (values.some((value) => Buffer.from(value instanceof Uint8Array ? value : `${value}`).includes(text))) {
        return true;
      }
    }
    return false;
  }

  /** Removes the storage of every Durable Object. The Worker must be down. */
  wipeObjects(): Promise<void> {
    return rm(this.#objectsDir, { recursive: true });
  }

  async #measure(chatId: string): Promise<{ name: string; rows: number; bytes: number }[]> {
    const tables = await this.query(
      `select table_name as name, column_name as key
       from information_schema.columns join information_schema.tables using (table_schema, table_name)
       where table_schema = 'viby' and table_type = 'BASE TABLE'
         and (column_name = 'chat_id' or (table_name, column_name) = ('chats', 'id'))`,
    );
    const perTable = tables.map(
      ({ name, key }) =>
        `select '${name}' as name, count(*)::int as rows, sum(pg_column_size(t))::int as bytes
         from viby.${name} t where ${key}::text = $1 having count(*) > 0`,
    );
    return this.query(perTable.join(" union all "), chatId);
  }
}
