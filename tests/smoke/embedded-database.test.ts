import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, type TestContext, test } from "node:test";
import { Client } from "pg";
import { startEmbeddedPostgres } from "../../scripts/local/pglite.ts";

const dir = await mkdtemp(join(tmpdir(), "viby-pglite-"));
const database = await startEmbeddedPostgres({ dir: join(dir, "data") });
after(async () => {
  await database.stop();
  await rm(dir, { recursive: true });
});

async function connect(t: TestContext): Promise<Client> {
  const client = new Client(database.url);
  await client.connect();
  t.after(() => client.end());
  return client;
}

test("overlapping clients each get their own statements, errors and transactions", async (t) => {
  const clients = await Promise.all(Array.from({ length: 12 }, () => connect(t)));
  await clients[0]?.query("create table turns (client integer, turn integer)");

  await Promise.all(
    clients.map(async (client, id) => {
      for (let turn = 0; turn < 10; turn++) {
        const { rows } = await client.query(`select $1::integer as turn, ${id} as id`, [turn]);
        assert.deepEqual(rows, [{ turn, id }]);
        await assert.rejects(client.query("select 1 / $1::integer", [0]), /division by zero/);
        await client.query("begin");
        await client.query("insert into turns values ($1, $2)", [id, turn]);
        await client.query(id % 2 === 0 ? "commit" : "rollback");
      }
    }),
  );

  const totals = await clients[0]?.query("select client, count(*)::integer from turns group by 1 order by 1");
  assert.deepEqual(
    totals?.rows,
    [0, 2, 4, 6, 8, 10].map((client) => ({ client, count: 10 })),
  );
});

test("a client that leaves in mid-transaction is rolled back, and the next is served", async (t) => {
  const [leaver, waiter] = [await connect(t), await connect(t)];
  await waiter.query("create table drafts (id integer)");
  await leaver.query("begin; insert into drafts values (1)");

  const drafts = waiter.query("select id from drafts");
  await leaver.end();
  assert.deepEqual((await drafts).rows, []);
});

test("a value of many megabytes goes in and comes back whole", async (t) => {
  const text = "é".repeat(4_000_000);
  const { rows } = await (await connect(t)).query("select $1::text as text", [text]);
  assert.ok(rows[0].text === text);
});

test("a caller that speaks HTTP is dropped, and harms nobody", async (t) => {
  await assert.rejects(fetch(`http://${new URL(database.url).host}/`), /fetch failed/);
  assert.deepEqual((await (await connect(t)).query("select 1 as one")).rows, [{ one: 1 }]);
});
