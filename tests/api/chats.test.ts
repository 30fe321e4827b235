import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { assertFields, assertMissing, assertRefused, each, type Json } from "../support/contract.ts";
import { checksums, LOGO, PROJECT } from "../support/files.ts";
import { DONE, HANG, script, scriptFor, writes } from "../support/scripts.ts";
import { startStack } from "../support/stack.ts";
import { chatPath, generationPath, type User, versionPath } from "../support/user.ts";
import { until } from "../support/wait.ts";

const DAY_MS = 86_400_000;
const stack = await startStack({ options: { retention: { deletedChatsMs: 7 * DAY_MS } } });

describe("creating and updating", () => {
  it("creates an untitled, empty chat", async () => {
    const user = await stack.user();
    const { headers, body } = await user.send("POST", "/chats", {});

    assert.equal(headers.get("cache-control"), "no-store");
    assertFields(body, "chat");
    assertFields(body.chat, "id title framework metadata createdAt updatedAt");
    assert.partialDeepStrictEqual(body.chat, { title: "Untitled", framework: "vite" });
    assert.match(body.chat.id, /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/);
    assert.equal(new Date(body.chat.createdAt).toISOString(), body.chat.createdAt);
    assert.deepEqual(await user.get(chatPath(body.chat)), {
      chat: { ...body.chat, metadata: {} },
      messages: [],
      messagesNextCursor: null,
      versions: [],
      versionsNextCursor: null,
    });
  });

  it("trims the title, keeps metadata as it is, and ignores unknown fields", async () => {
    const user = await stack.user();
    const metadata = { note: "  spaced  ", nested: { list: [1, 2.5, null, true] } };
    const chat = await user.createChat({ title: "  Shop \n", metadata, colour: "red" });

    assert.deepEqual([chat.title, chat.metadata], ["Shop", metadata]);
    assert.deepEqual(await user.listChats(), [chat]);
  });

  it("starts a generation when given a prompt, and gives it the same metadata", async () => {
    const user = await stack.user();
    const { chat, generation } = await user.post("/chats", { prompt: script(DONE).prompt, metadata: { a: 1 } });

    assert.deepEqual(generation, { id: generation.id, chatId: chat.id });
    assert.deepEqual(chat.metadata, { a: 1 });
    assert.deepEqual((await user.finish(generation)).generation.configuration.metadata, { a: 1 });
  });

  it("updates only the fields given, and replaces metadata whole", async () => {
    const user = await stack.user();
    const chat = await user.createChat({ title: "Old", metadata: { a: 1, b: 2 } });

    const renamed = (await user.patch(chatPath(chat), { title: "New" })).chat;
    assert.deepEqual([renamed.title, renamed.metadata], ["New", { a: 1, b: 2 }]);
    const tagged = (await user.patch(chatPath(chat), { metadata: { c: 3 } })).chat;
    assert.deepEqual([tagged.title, tagged.metadata, tagged.createdAt], ["New", { c: 3 }, chat.createdAt]);
    assert.deepEqual(await user.listChats(), [tagged]);
  });
});

describe("listing", () => {
  it("puts the most recently updated chat first", async () => {
    const user = await stack.user();
    const first = await user.createChat({ title: "first" });
    await user.createChat({ title: "second" });
    await user.createChat({ title: "third" });
    await user.patch(chatPath(first), { metadata: { touched: true } });

    assert.deepEqual(each(await user.listChats(), "title"), ["first", "third", "second"]);
  });

  it("pages through chats made at once with no gap or repeat, twenty at a time by default", async () => {
    const user = await stack.user();
    const chats = await Promise.all(Array.from({ length: 21 }, () => user.createChat()));

    const pages = await user.pages("/chats?limit=7", "chats");
    assert.deepEqual(each(pages, "length"), [7, 7, 7]);
    assert.deepEqual(each(pages.flat(), "id").sort(), each(chats, "id").sort());
    assert.deepEqual(each(await user.pages("/chats", "chats"), "length"), [20, 1]);
  });

  it("filters by metadata containment before it pages", async () => {
    const user = await stack.user();
    await user.createChat({ title: "a", metadata: { team: { id: 1, name: "x" }, tags: ["red", "blue"] } });
    await user.createChat({ title: "b", metadata: { team: { id: 2 }, tags: ["blue"] } });
    await user.createChat({ title: "c", metadata: { team: { id: "1" }, gone: null } });
    const matching = async (filter: object) => {
      const pages = await user.pages(`/chats?limit=1&metadata=${encodeURIComponent(JSON.stringify(filter))}`, "chats");
      return pages.map((page) => each(page, "title").join());
    };

    assert.deepEqual(await matching({ team: { id: 1 } }), ["a"]);
    assert.deepEqual(await matching({ tags: ["blue"] }), ["b", "a"]);
    assert.deepEqual(await matching({ tags: ["blue", "red"] }), ["a"]);
    assert.deepEqual(await matching({ gone: null }), ["c"]);
    assert.deepEqual(await matching({ tags: ["green"] }), [""]);
    assert.deepEqual(await matching({}), ["c", "b", "a"]);
  });

  it("pages a chat's messages oldest first and its versions newest first", async () => {
    const user = await stack.user();
    const chat = await user.createChat();
    for (const name of ["one", "two"]) {
      await user.generate(scriptFor(`Write ${name}`, writes({ [name]: name }), { text: `Wrote ${name}` }), chat);
    }

    const messages = await user.pages(`${chatPath(chat)}/messages?limit=3`, "messages");
    assert.deepEqual(
      messages.map((page) => each(page, "content")),
      [["Write one", "Wrote one", "Write two"], ["Wrote two"]],
    );
    const versions = await user.pages(`${chatPath(chat)}/versions?limit=1`, "versions");
    assert.deepEqual(each(versions.flat(), "number"), [2, 1]);

    const head = await user.get(`${chatPath(chat)}?messagesLimit=3&versionsLimit=1`);
    const cursors = `messagesAfter=${head.messagesNextCursor}&versionsAfter=${head.versionsNextCursor}`;
    const tail = await user.get(`${chatPath(chat)}?${cursors}`);
    assert.deepEqual([head.messages, tail.messages], messages);
    assert.deepEqual([head.versions, tail.versions], versions);
    assert.deepEqual([tail.messagesNextCursor, tail.versionsNextCursor], [null, null]);
  });
});

describe("deleting and restoring", () => {
  it("hides a deleted chat and all that it holds, until it is restored", async () => {
    const user = await stack.user();
    const { chat } = await user.import();
    const { generation, version } = await user.generate(script(writes({ "a.txt": "a" }), DONE), chat);
    const paths = [chatPath(chat), `${chatPath(chat)}/messages`, versionPath(version), generationPath(generation)];
    const before = await Promise.all(paths.slice(1).map(user.get));

    await user.delete(chatPath(chat));
    assert.deepEqual(await user.listChats(), []);
    for (const path of [...paths, `${generationPath(generation)}/events`]) assertMissing(await user.send("GET", path));
    assertMissing(await user.send("POST", `${versionPath(version)}/fork`));
    assertMissing(await user.send("DELETE", chatPath(chat)));

    const restored = await user.post(`${chatPath(chat)}/restore`);
    assert.deepEqual(await user.listChats(), [restored.chat]);
    assert.deepEqual(await Promise.all(paths.slice(1).map(user.get)), before);
  });

  it("keeps a deleted chat for the host's retention, or for the one asked for", async () => {
    const user = await stack.user();
    const retention = async (input?: object) => {
      const chat = await user.createChat();
      const { deletion } = await user.delete(chatPath(chat), input);
      assert.equal(deletion.chatId, chat.id);
      return deletion.purgeAfter && Date.parse(deletion.purgeAfter) - Date.parse(deletion.deletedAt);
    };

    assert.equal(await retention(), 7 * DAY_MS);
    assert.equal(await retention({ retentionMs: 5_000 }), 5_000);
    assert.equal(await retention({ retentionMs: null }), null);
  });

  it("does not restore a chat that is not deleted, or whose retention is over", async () => {
    const user = await stack.user();
    const chat = await user.createChat();
    assertMissing(await user.send("POST", `${chatPath(chat)}/restore`));

    await user.delete(chatPath(chat), { retentionMs: 0 });
    assertMissing(await user.send("POST", `${chatPath(chat)}/restore`));
  });

  it("refuses to delete a chat while it generates", async () => {
    const user = await stack.user();
    const chat = await user.createChat();
    const generation = await user.start(script(HANG), chat);
    assertRefused(await user.send("DELETE", chatPath(chat)), 409, "invalid_generation_state");

    await user.post(`${generationPath(generation)}/cancel`);
    await user.delete(chatPath(chat));
  });
});

describe("purging", () => {
  const { stores } = stack;

  /** A deleted chat that has left traces in all three stores. */
  async function deletedChat(user: User, retentionMs: number | null) {
    const marker = `marker-${crypto.randomUUID()}`;
    const keyed = user.with({ "idempotency-key": crypto.randomUUID() });
    const { chat, generation } = await keyed.post("/chats", {
      title: marker,
      prompt: scriptFor(marker, writes({ "a.txt": marker }), DONE).prompt,
    });
    const { version } = await user.finish(generation);
    await stores.versionFlushed(await user.write(version, { "large.txt": marker.repeat(30_000) }));
    await user.delete(chatPath(chat), { retentionMs });
    assert.deepEqual(await traces(chat), { postgres: true, bucket: true, objects: true });
    return chat;
  }

  async function traces(chat: Json) {
    return {
      postgres: Object.keys(await stores.rows(chat.id)).length > 0,
      bucket: (await stores.bucketKeys(chat.id)).length > 0,
      objects: await stores.objectsHold(chat.title),
    };
  }

  const NONE = { postgres: false, bucket: false, objects: false };

  it("removes the caller's expired chats from all three stores, and no others", async () => {
    const user = await stack.user();
    const neighbour = await stack.user({ tenantId: user.scope.tenantId });
    const expired = await deletedChat(user, 0);
    const retained = [await deletedChat(user, DAY_MS), await deletedChat(user, null)];

    assert.deepEqual(await neighbour.post("/chats/purge", {}), { purged: 0 });
    assert.deepEqual(await user.post("/chats/purge", {}), { purged: 1 });
    assert.deepEqual(await traces(expired), NONE);
    assertMissing(await user.send("GET", chatPath(expired)));
    for (const chat of retained) await user.post(`${chatPath(chat)}/restore`);
  });

  it("purges no more than the limit at a time", async () => {
    const user = await stack.user();
    for (let count = 0; count < 3; count++) await user.delete(chatPath(await user.createChat()), { retentionMs: 0 });

    assert.deepEqual(await user.post("/chats/purge", { limit: 2 }), { purged: 2 });
    assert.deepEqual(await user.post("/chats/purge"), { purged: 1 });
    assert.deepEqual(await user.post("/chats/purge"), { purged: 0 });
  });

  it("purges every tenant's expired chats on the schedule", async () => {
    const [one, other] = [await stack.user(), await stack.user()];
    const expired = [await deletedChat(one, 0), await deletedChat(other, 0)];
    const retained = await deletedChat(one, DAY_MS);

    assert.equal((await stack.runSchedule()).status, 200);
    for (const chat of expired) {
      await until("the chat has left Postgres", async () => (await stores.bytes(chat.id)) === 0);
      assert.deepEqual(await traces(chat), NONE);
    }
    await one.post(`${chatPath(retained)}/restore`);
  });

  it("leaves a fork whole when its source is purged", async () => {
    const user = await stack.user();
    const files = { ...PROJECT, "large.txt": "large\n".repeat(200_000), "copy.png": LOGO };
    const source = await user.import(files);
    const fork = await user.post(`${versionPath(source.version)}/fork`);

    await user.delete(chatPath(source.chat), { retentionMs: 0 });
    assert.deepEqual(await user.post("/chats/purge"), { purged: 1 });
    assert.deepEqual(await stores.bucketKeys(source.chat.id), []);
    assert.deepEqual(checksums(await user.files(fork.version)), checksums(files));
    assert.deepEqual(checksums(await user.download(fork.version)), checksums(files));
  });
});
