import assert from "node:assert/strict";
import { it } from "node:test";
import { assertInvalid, assertMissing, each } from "../support/contract.ts";
import { dataOf } from "../support/events.ts";
import { DONE, HANG, refuse, script, writes } from "../support/scripts.ts";
import { startStack } from "../support/stack.ts";
import { chatPath, generationPath } from "../support/user.ts";
import { until } from "../support/wait.ts";

const stack = await startStack();
const user = await stack.user();

it("opens with how the chat stands", async () => {
  const { chat, version } = await user.import();
  const latestVersion = await user.write(version, { a: "a" });
  const generation = await user.start(script(HANG), chat);
  await (await user.subscribe(generation)).event("output.delta");
  const feed = await user.feed(chat);
  const { data } = await feed.event("feed.opened");

  const now = (await user.get(chatPath(chat))).chat;
  assert.deepEqual(data, { chat: now, latestVersion, activeGenerationIds: [generation.id] });
  await user.post(`${generationPath(generation)}/cancel`);
  assert.deepEqual((await feed.event("generation.ended")).data, { generationId: generation.id, status: "cancelled" });
  assert.deepEqual(each(feed.events, "type"), ["feed.opened", "generation.ended"]);
  await feed.disconnect();
});

it("tells each follower of versions, generations and changes, and ends at deletion", async () => {
  const chat = await user.createChat({ title: "Shop" });
  const [feed, other] = [await user.feed(chat), await user.feed(chat)];
  const generated = await user.generate(script(writes({ a: "a" }), DONE), chat);
  const edited = await user.write(generated.version, { b: "b" });
  await user.finish(await user.start(script(refuse(400, "No")), chat), "failed");
  const renamed = await user.patch(chatPath(chat), { title: "Renamed" });
  await user.delete(chatPath(chat));

  const events = await feed.end();
  assert.deepEqual(each(events, "type"), [
    "feed.opened",
    ...["generation.started", "version.created", "generation.ended"],
    "version.created",
    ...["generation.started", "generation.ended"],
    "chat.updated",
    "chat.deleted",
  ]);
  assert.equal(events[0].data.latestVersion, null);
  assert.deepEqual(each(dataOf(events, "version.created"), "version"), [generated.version, edited]);
  assert.deepEqual(each(dataOf(events, "generation.ended"), "status"), ["succeeded", "failed"]);
  assert.deepEqual(dataOf(events, "chat.updated"), [renamed]);
  assert.deepEqual((await other.end()).slice(1), events.slice(1));
  assertMissing(await user.send("GET", `${chatPath(chat)}/feed`));
});

it("resumes after each cursor with no opening, and goes on live", async () => {
  const { chat, version } = await user.import();
  const feed = await user.feed(chat);
  for (const name of ["a", "b"]) await user.write(version, { [name]: name });
  await feed.event("version.created", (data) => data.version.number === 3);

  const resumed = await Promise.all(feed.events.map(({ cursor }) => user.feed(chat, cursor)));
  await user.write(version, { c: "c" });
  await user.delete(chatPath(chat));
  const events = await feed.end();
  for (const [index, later] of resumed.entries()) assert.deepEqual(await later.end(), events.slice(index + 1));
});

it("goes past a deletion that was undone", async () => {
  const { chat, version } = await user.import();
  const feed = await user.feed(chat);
  await user.delete(chatPath(chat));
  const [{ cursor: after }] = await feed.end();
  await user.post(`${chatPath(chat)}/restore`);
  const edited = await user.write(version, { a: "a" });

  let last: unknown;
  for await (const event of user.client().chats.feed(chat.id, { after })) {
    last = event.data;
    if (event.type === "version.created") break;
  }
  assert.deepEqual(last, { version: edited });
});

it("sends heartbeats while nothing happens", async () => {
  const feed = await user.feed(await user.createChat());
  await until("a heartbeat arrives", () => feed.comments.includes("heartbeat"));
  assert.deepEqual(each(feed.events, "type"), ["feed.opened"]);
  await feed.disconnect();
});

it("refuses a cursor that is not one", async () => {
  const path = `${chatPath(await user.createChat())}/feed`;
  assertInvalid(await user.with({ "last-event-id": "soon" }).send("GET", path), /cursor|Last-Event-ID/i);
});

it("keeps its events and cursors when Durable Object storage is wiped", async () => {
  const { chat, version } = await user.import();
  const before = await user.feed(chat);
  const edited = await user.write(version, { a: "a" });
  const missed = await before.event("version.created");
  await before.disconnect();
  await stack.stores.versionFlushed(edited);
  await stack.crash(() => stack.stores.wipeObjects());

  const [resumed, fresh] = [await user.feed(chat, before.events[0].cursor), await user.feed(chat)];
  const changes = [{ type: "write", path: "b", content: "b" }];
  const merged = await user.post(`${chatPath(chat)}/commits`, { baseVersionId: version.id, changes });
  await user.delete(chatPath(chat));

  const [opened, ...news] = await fresh.end();
  assert.deepEqual([opened.cursor, opened.data.latestVersion], [missed.cursor, edited]);
  assert.deepEqual(news[0].data, { version: merged.version });
  assert.deepEqual(await resumed.end(), [missed, ...news]);
});
