import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { assertInvalid, assertMissing, assertRefused, each, type Json, type Reply } from "../support/contract.ts";
import { checksums, noisyText, PROJECT } from "../support/files.ts";
import { DONE, HANG, lastRequest, refuse, say, script, scriptFor, stepsOf, tries, writes } from "../support/scripts.ts";
import { startStack } from "../support/stack.ts";
import { chatPath, generationPath, versionPath } from "../support/user.ts";
import { until } from "../support/wait.ts";

const stack = await startStack();
const { stores, postgres } = stack;

const assertUnavailable = (reply: Reply) => assertRefused(reply, 503, "database_unavailable");

async function withPostgresDown<T>(action: () => Promise<T>): Promise<T> {
  await postgres.stop();
  try {
    return await action();
  } finally {
    await postgres.start();
  }
}

describe("a database that is behind", () => {
  // This comes first, since a Worker that has once seen the right schema need not look again.
  it("is named by the health check and by requests, which do not migrate it", async () => {
    const user = await stack.user();
    const assertBehind = async () => {
      assertRefused(await user.send("GET", "/health"), 503, "database_not_ready", /viby db migrate/);
      assertRefused(await user.send("GET", "/chats"), 503, "database_not_ready", /viby db migrate/);
    };

    await stores.query("alter schema viby rename to aside");
    try {
      await assertBehind();
      await stores.query("create schema viby; create table viby.migrations (like aside.migrations)");
      await assertBehind();
      assert.deepEqual(await stores.query("select from viby.migrations"), []);
    } finally {
      await stores.query("drop schema if exists viby cascade; alter schema aside rename to viby");
    }
    assert.deepEqual(await user.get("/health"), { status: "ok" });
    assert.deepEqual(await user.listChats(), []);
  });
});

describe("Postgres", () => {
  it("holds a generation's events as rows that a team can query", async () => {
    const user = await stack.user();
    const { generation, events } = await user.generate(script(writes({ a: "a" }), say("One", " two")));
    await stores.eventsFlushed(events);

    const rows = await stores.query(
      `select e.cursor::text, e.type, e.data::jsonb from viby.events e join viby.chats c on c.id = e.chat_id
       where generation_id = $1 and tenant_id = $2 and user_id = $3 order by e.cursor`,
      generation.id,
      user.scope.tenantId,
      user.scope.userId,
    );
    assert.deepEqual(
      rows,
      events.map(({ cursor, type, data }: Json) => ({ cursor, type, data })),
    );
  });

  it("holds each version's files, however long the chain of edits", async () => {
    const user = await stack.user();
    let { version } = await user.import({ kept: "kept", gone: "gone" });
    const changes = [{ type: "delete", path: "gone" }];
    ({ version } = await user.post(`${versionPath(version)}/changes`, { changes }));
    for (let edit = 1; edit <= 70; edit++) version = await user.write(version, { edited: `${edit}` });
    await stores.versionFlushed(version);

    const sql = "select path, content from viby.version_files($1, $2) order by path";
    assert.deepEqual(await stores.query(sql, version.chatId, version.number), [
      { path: "edited", content: "70" },
      { path: "kept", content: "kept" },
    ]);
  });

  it("gets what a crash during its outage left uncopied, though nobody opens the chat", async () => {
    const user = await stack.user();
    const { version } = await withPostgresDown(async () => {
      const imported = await user.import();
      await stack.crash();
      return imported;
    });

    await stores.versionFlushed(version);
    assert.equal((await stores.bucketKeys(version.chatId)).length, 1);
  });

  it("can restart: runs finish and writes succeed meanwhile, lists say 503, and all catches up", async () => {
    const user = await stack.user();
    const { chat, version } = await user.import();
    const down = Promise.withResolvers<void>();
    const run = () => script(writes({ a: "a" }), () => down.promise.then(() => writes({ b: "b" })), DONE);
    const generations = await Promise.all([1, 2, 3, 4].map(() => user.start(run())));

    const { finished, edited } = await withPostgresDown(async () => {
      down.resolve();
      const finished = await Promise.all(generations.map((generation) => user.finish(generation)));
      assertUnavailable(await user.send("GET", "/chats"));
      assertUnavailable(await user.send("GET", "/health"));
      await user.patch(chatPath(chat), { title: "Renamed in the dark" });
      await user.createChat({ title: "Made in the dark" });
      return { finished, edited: await user.write(version, { c: "c" }) };
    });

    await stores.versionFlushed(edited);
    for (const { events, version } of finished) {
      await stores.eventsFlushed(events);
      assert.deepEqual(await user.files(version), { a: "a", b: "b" });
    }
    await until("the list catches up", async () => {
      return each(await user.listChats(), "title").filter((title) => title.endsWith("in the dark")).length === 2;
    });
  });
});

describe("after all Durable Object storage is wiped", async () => {
  const user = await stack.user();
  const files = { ...PROJECT, "large.txt": noisyText("large", 1_500_000), "odd.txt": "\uFEFFé😀\r\n\\u0000" };
  const resumable = script(writes({ staged: "1" }), tries(refuse(400, "No"), DONE));
  const keyed = user.with({ "idempotency-key": "before-the-wipe" });
  const apply = (version: Json) =>
    keyed.post(`${versionPath(version)}/changes`, { changes: [{ type: "delete", path: "large.txt" }] });
  const interrupted = script(writes({ staged: "1" }), tries(HANG, DONE));
  const held: Record<string, Json> = {};
  let expected: Json[];

  /** Everything that the API says about a chat. */
  async function snapshot(chat: Json) {
    const details = await user.get(`${chatPath(chat)}?messagesLimit=100&versionsLimit=100`);
    const versions = details.versions.map(async (version: Json) => [
      await user.with({ prefer: "return=minimal" }).get(versionPath(version)),
      await user.get(`${versionPath(version)}/changes`),
      checksums(await user.files(version)),
      checksums(await user.download(version)),
    ]);
    const generations = [...new Set(each(details.messages, "generationId"))].map(async (id) => [
      await user.get(generationPath({ id })),
      await user.events({ id }),
    ]);
    return { details, versions: await Promise.all(versions), generations: await Promise.all(generations) };
  }

  const snapshots = () => Promise.all([held.rich, held.fork, held.empty].map(snapshot));

  before(async () => {
    const imported = await user.import(files, {
      metadata: { z: 1, a: [1.5, 0.1 + 0.2, 1e21, 1e-7, 2 ** 63] },
      filePolicy: { locked: ["odd.txt"] },
    });
    held.rich = imported.chat;
    const generated = await user.generate(
      scriptFor("Add a cart", writes({ cart: "1" }), say("Added", " it \0 \\u0000")),
      held.rich,
    );
    await user.write(generated.version, { "index.html": "edited" });
    held.latest = (await user.post(`${versionPath(generated.version)}/restore`)).version;
    const fork = await user.post(`${versionPath(generated.version)}/fork`);
    held.fork = fork.chat;
    held.forked = fork.version;
    held.empty = await user.createChat({ title: "Empty" });
    const failed = await user.finish(await user.start(resumable), "failed");
    held.failed = failed.generation;
    held.running = await user.start(interrupted);
    const stream = await user.subscribe(held.running);
    const streamed = [await stream.event("output.delta")];
    await stream.disconnect();
    held.applied = await apply(fork.version);
    held.deleted = (await user.import()).version;
    await user.delete(`/chats/${held.deleted.chatId}`);
    held.expired = (await user.import()).chat;
    await user.delete(chatPath(held.expired), { retentionMs: 0 });

    for (const version of [held.latest, held.applied.version, held.deleted]) await stores.versionFlushed(version);
    for (const events of [generated.events, failed.events, streamed]) await stores.eventsFlushed(events);
    expected = await snapshots();
    await stack.crash(() => stores.wipeObjects());
  });

  it("a chat is unavailable, not missing, while Postgres is down", async () => {
    await withPostgresDown(async () => {
      for (const path of [chatPath(held.rich), versionPath(held.latest), `${generationPath(held.failed)}/events`]) {
        assertUnavailable(await user.send("GET", path));
      }
    });
  });

  it("a stranger who asks first gets nothing", async () => {
    for (const stranger of [{ tenantId: user.scope.tenantId }, { userId: user.scope.userId }]) {
      assertMissing(await (await stack.user(stranger)).send("GET", chatPath(held.rich)));
    }
  });

  it("every chat reopens whole", async () => {
    assert.deepEqual(await snapshots(), expected);
  });

  it("a chat goes on, with its history, numbering and locks", async () => {
    const run = script(writes({ pay: "2" }), DONE);
    const { version } = await user.generate(run, held.rich);

    assert.deepEqual([version.number, version.parentVersionId], [held.latest.number + 1, held.latest.id]);
    assert.deepEqual(checksums(await user.files(version)), checksums({ ...files, cart: "1", pay: "2" }));
    assert.match(JSON.stringify(lastRequest(run).messages), /Add a cart/);
    const changes = [{ type: "delete", path: "odd.txt" }];
    assertInvalid(await user.send("POST", `${versionPath(version)}/changes`, { changes }), /locked/);
    await stores.versionFlushed(version);
  });

  it("a failed generation resumes from its staged files", async () => {
    await user.post(`${generationPath(held.failed)}/resume`);
    const { version, events } = await user.finish(held.failed);

    assert.deepEqual(stepsOf(resumable), [0, 1, 1]);
    assert.deepEqual(await user.files(version), { staged: "1" });
    await stores.eventsFlushed(events);
  });

  it("a generation that was running goes on", async () => {
    assert.deepEqual(await user.files((await user.finish(held.running)).version), { staged: "1" });
    assert.deepEqual(stepsOf(interrupted), [0, 1, 1]);
  });

  it("a repeated change still gets its first result", async () => {
    assert.deepEqual(await apply(held.forked), held.applied);
  });

  it("a deleted chat is still hidden, and can still be restored", async () => {
    assertMissing(await user.send("GET", versionPath(held.deleted)));
    await user.post(`/chats/${held.deleted.chatId}/restore`);
    assert.deepEqual(await user.files(held.deleted), PROJECT);
  });

  it("an expired chat can still be purged", async () => {
    assert.deepEqual(await user.post("/chats/purge"), { purged: 1 });
    assert.deepEqual([await stores.rows(held.expired.id), await stores.bucketKeys(held.expired.id)], [{}, []]);
  });
});

describe("the outbox", () => {
  it("leaves the binaries in R2 alone after a write that stored nothing new", async () => {
    const user = await stack.user();
    const { chat, version } = await user.import();
    await stores.versionFlushed(version);
    const changes = [{ type: "write", path: "index.html", content: PROJECT["index.html"] }];
    await user.post(`${chatPath(chat)}/commits`, { baseVersionId: version.id, changes });

    // Only the alarm copies after such a write, and it leaves nothing that could be waited for.
    await sleep(6_000);
    await stores.versionFlushed(await user.write(version, { "next.txt": "next" }));
    assert.deepEqual(checksums(await user.files(version)), checksums(PROJECT));
  });
});

describe("uploads that would not fit in memory together", () => {
  it("take turns, and all arrive whole", async () => {
    const user = await stack.user();
    const projects = ["a", "b", "c"].map((seed) => ({ "large.txt": noisyText(seed, 17_000_000) }));
    const imported = await Promise.all(projects.map((files) => user.import(files)));
    const stored = await Promise.all(imported.map(({ version }) => user.files(version)));
    assert.deepEqual(stored.map(checksums), projects.map(checksums));
  });
});
