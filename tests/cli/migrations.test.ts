import assert from "node:assert/strict";
import { mkdtemp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { Client } from "pg";
import { migrate, status } from "../../pkg/src/cli/migrations.ts";
import { until } from "../support/wait.ts";
import { query, startCluster } from "./database.ts";

const cluster = await startCluster();

const FIRST = { "0001_first.sql": "create table viby.first (id integer);\ninsert into viby.first values (1);\n" };
const SECOND = { "0002_second.sql": "create table viby.second (id integer);\n" };

/** A release whose migrations are these files. */
async function release(files: Record<string, string>) {
  const dir = await mkdtemp(join(cluster.dir, "migrations-"));
  for (const [name, sql] of Object.entries(files)) await writeFile(join(dir, name), sql);
  return { dir };
}

async function states(url: string, options: { dir: string }) {
  return (await status(url, options)).map(({ state }) => state);
}

async function tables(url: string) {
  const rows = await query(url, "select tablename from pg_tables where schemaname = 'viby' order by 1");
  return rows.map((row) => row.tablename);
}

test("an upgrade applies only what is new, in order", async () => {
  const url = await cluster.newDatabase();
  const upgrade = await release({ ...SECOND, ...FIRST, "README.md": "Not a migration." });

  assert.deepEqual(await migrate(url, await release(FIRST)), ["0001_first"]);
  assert.deepEqual(await states(url, upgrade), ["applied", "pending"]);
  assert.deepEqual(await migrate(url, upgrade), ["0002_second"]);
  assert.deepEqual(await migrate(url, upgrade), []);
  assert.deepEqual(await query(url, "select id from viby.first"), [{ id: 1 }]);
});

test("status writes nothing", async () => {
  const url = await cluster.newDatabase();
  assert.deepEqual(await states(url, await release(FIRST)), ["pending"]);
  assert.deepEqual(await query(url, "select from pg_namespace where nspname = 'viby'"), []);
});

test("two runs at once apply each migration once", async () => {
  const url = await cluster.newDatabase();
  await query(
    cluster.url,
    `alter database ${new URL(url).pathname.slice(1)} set default_transaction_isolation = serializable`,
  );
  // The first migration waits on a lock that the test holds, so both runs are sure to be under way.
  const options = await release({
    "0001_first.sql": `select pg_advisory_xact_lock(1); ${FIRST["0001_first.sql"]}`,
    ...SECOND,
  });
  const gate = new Client(url);
  await gate.connect();
  await gate.query("select pg_advisory_lock(1)");

  const runs = Promise.all([migrate(url, options), migrate(url, options)]);
  await until(
    "both runs wait",
    async () => (await gate.query("select from pg_locks where not granted")).rowCount === 2,
  );
  await gate.end();

  assert.deepEqual((await runs).flat().sort(), ["0001_first", "0002_second"]);
  assert.deepEqual(await query(url, "select id from viby.first"), [{ id: 1 }]);
});

test("a migration that fails is rolled back, the ones before it stay, and a mended one applies", async () => {
  const url = await cluster.newDatabase();
  const broken = await release({ ...FIRST, "0002_second.sql": "create table viby.second (id integer); select 1 / 0;" });

  await assert.rejects(migrate(url, broken), /0002_second failed and was rolled back: division by zero/);
  assert.deepEqual(await tables(url), ["first", "migrations"]);
  assert.deepEqual(await states(url, broken), ["applied", "pending"]);
  assert.deepEqual(await migrate(url, await release({ ...FIRST, ...SECOND })), ["0002_second"]);
});

test("a file that changed after it was applied stops the run", async () => {
  const url = await cluster.newDatabase();
  await migrate(url, await release(FIRST));
  const edited = await release({ "0001_first.sql": "create table viby.first (id bigint);\n", ...SECOND });

  assert.deepEqual(await states(url, edited), ["changed", "pending"]);
  await assert.rejects(migrate(url, edited), /0001_first has changed since it was applied/);
  assert.deepEqual(await tables(url), ["first", "migrations"]);
});

test("a checkout with CRLF line endings is not a change", async () => {
  const url = await cluster.newDatabase();
  await migrate(url, await release(FIRST));
  const windows = await release({ "0001_first.sql": FIRST["0001_first.sql"].replaceAll("\n", "\r\n") });
  assert.deepEqual(await states(url, windows), ["applied"]);
});

test("an older release refuses a newer database", async () => {
  const url = await cluster.newDatabase();
  await migrate(url, await release({ ...FIRST, ...SECOND }));
  const older = await release(FIRST);

  assert.deepEqual(await states(url, older), ["applied", "unknown"]);
  await assert.rejects(migrate(url, older), /0002_second, which this release of viby-edge does not know/);
});

test("two files with one number are refused", async () => {
  const twins = await release({ ...FIRST, "0001_other.sql": "select 1;" });
  await assert.rejects(migrate(await cluster.newDatabase(), twins), /0001_other has the same number/);
});

test("a role that only owns the schema can migrate", async () => {
  const url = new URL(await cluster.newDatabase());
  await query(url.href, "create role app login; create schema viby authorization app");
  url.username = "app";
  assert.deepEqual(await migrate(url.href, await release(FIRST)), ["0001_first"]);
});
