// Each method of the client, against the real Worker.
import assert from "node:assert/strict";
import { it } from "node:test";
import { unzipSync, zipSync } from "fflate";
import { each } from "../support/contract.ts";
import { spokenText } from "../support/events.ts";
import { LOGO, sha256, utf8 } from "../support/files.ts";
import { DONE, HANG, refuse, say, script, tries, writes } from "../support/scripts.ts";
import { startStack } from "../support/stack.ts";
import { collect } from "../support/wait.ts";

const stack = await startStack();
const signIn = async () => (await stack.user()).client();

it("goes from a prompt, through a second one, to a download", async () => {
  const { chats, generations } = await signIn();
  const { chat, generation } = await chats.create({ prompt: script(writes({ a: "1" }), say("Built", " it")).prompt });
  assert.ok(generation);

  const events = await collect(generations.stream(generation.id));
  assert.equal(spokenText(events), "Built it");
  assert.deepEqual((await generations.events(generation.id, { after: events[1]?.cursor })).events, events.slice(2));
  const first = (await generations.get(generation.id)).version;
  assert.ok(first);

  const next = await chats.versions.iterate(chat.id, first.id, { prompt: script(writes({ b: "2" }), DONE).prompt });
  const { version } = await generations.wait(next.generation.id);
  assert.ok(version);
  const archive = await chats.versions.download(chat.id, version.id);
  assert.deepEqual({ ...unzipSync(await archive.bytes()) }, { a: utf8("1"), b: utf8("2") });

  const { messages } = await chats.messages.list(chat.id, { limit: 3 });
  assert.deepEqual(each(messages, "role"), ["user", "assistant", "user"]);
  assert.deepEqual(await chats.messages.get(chat.id, messages[1]?.id ?? ""), { message: messages[1] });
});

it("imports, edits, restores and forks a project, and fetches its files by hash", async () => {
  const { chats } = await signIn();
  const bytes = zipSync({ "a.txt": utf8("a"), "logo.png": LOGO });
  const { chat, version } = await chats.import({ source: { type: "zip", bytes }, title: "Shop" });
  assert.equal(chat.title, "Shop");

  const changes = [{ type: "write", path: "a.txt", content: "b" } as const];
  const edited = await chats.versions.apply(chat.id, version.id, { changes }, { entries: "minimal" });
  assert.deepEqual(await chats.versions.changes(chat.id, edited.version.id), { changes });
  assert.deepEqual(
    await chats.blobs(chat.id, each(edited.entries, "checksum")),
    new Map([utf8("b"), LOGO].map((content) => [sha256(content), content])),
  );

  const restored = await chats.versions.restore(chat.id, version.id);
  assert.deepEqual(await chats.versions.get(chat.id, restored.version.id), restored);
  assert.deepEqual(each((await chats.versions.list(chat.id)).versions, "origin"), ["restored", "edited", "imported"]);

  const fork = await chats.versions.fork(chat.id, version.id, { title: "Copy" });
  const [, artifactId] = each(fork.entries, "artifactId");
  assert.deepEqual(await (await chats.versions.artifact(fork.chat.id, fork.version.id, artifactId)).bytes(), LOGO);
});

it("follows a chat through a commit that clashes, its answer, and its diff", async () => {
  const user = await stack.user();
  const { chats } = user.client();
  const { chat, version } = await user.import({ a: "base\n" });
  const feed = chats.feed(chat.id);
  assert.partialDeepStrictEqual((await feed.next()).value, { type: "feed.opened", data: { latestVersion: version } });
  await user.write(version, { a: "theirs\n" });

  const changes = [
    { type: "write", path: "a", content: "ours\n" },
    { type: "write-artifact", path: "logo.png", bytes: LOGO },
  ] as const;
  const commit = { baseVersionId: version.id, changes };
  const { latestVersionId, conflicts } = await chats.commit(chat.id, commit).catch((error) => error.conflict);
  const files = each(conflicts, "path").map((path) => ({ path, take: "ours" as const }));
  const merged = await chats.commit(chat.id, { ...commit, resolve: { latestVersionId, files } });

  const diff = await chats.versions.diff(chat.id, merged.version.id, { from: version.id });
  assert.deepEqual([diff.fromVersionId, each(diff.files, "checksum")], [version.id, ["ours\n", LOGO].map(sha256)]);
  await chats.delete(chat.id);
  assert.deepEqual(each(await collect(feed), "type"), ["version.created", "version.created", "chat.deleted"]);
});

it("keeps the metadata and locks that come with a ZIP", async () => {
  const { chats } = await signIn();
  const source = { type: "zip", bytes: zipSync({ a: utf8("a") }) } as const;
  const { chat, version } = await chats.import({ source, metadata: { team: 1 }, filePolicy: { locked: "all" } });

  assert.deepEqual(chat.metadata, { team: 1 });
  assert.deepEqual(each((await chats.versions.get(chat.id, version.id)).entries, "locked"), [true]);
});

it("lists, updates, deletes, restores and purges chats", async () => {
  const { chats } = await signIn();
  await chats.create();
  const { id } = (await chats.create()).chat;
  const { chat } = await chats.update(id, { metadata: { team: "a & b" } });
  assert.deepEqual(await chats.list({ metadata: { team: "a & b" } }), { chats: [chat], nextCursor: null });

  await chats.delete(id);
  await assert.rejects(chats.get(id), { name: "VibyApiClientError", status: 404, code: "not_found" });
  await chats.restore(id);
  await chats.delete(id, { retentionMs: 0 });
  assert.deepEqual(await chats.purgeDeleted({ limit: 5 }), { purged: 1 });
});

it("waits through a failure, a retry, a cancel and a resume", async () => {
  const user = await stack.user();
  const { generations } = user.client();
  const { id } = await user.start(script(tries(refuse(400, "No"), HANG, DONE)));
  assert.partialDeepStrictEqual(await generations.wait(id), { status: "failed" });

  await generations.retry(id);
  for await (const event of generations.stream(id)) {
    if (event.type === "output.delta") await generations.cancel(id, "Enough");
  }
  assert.partialDeepStrictEqual(await generations.wait(id), { status: "cancelled", reason: "Enough" });

  await generations.resume(id);
  assert.partialDeepStrictEqual(await generations.wait(id), { status: "succeeded", generation: { attemptCount: 3 } });
});

it("starts one generation when the reply to a prompt is lost", async () => {
  const user = await stack.user();
  const run = script(DONE);
  let replies = 0;
  const losingFirstReply: typeof fetch = async (url, init) => {
    const response = await fetch(url, init);
    if (++replies === 1) throw new TypeError("fetch failed");
    return response;
  };
  const { chat, generation } = await user.client({ fetch: losingFirstReply }).chats.create({ prompt: run.prompt });

  await user.finish(generation);
  assert.deepEqual([replies, run.requests.length, each(await user.listChats(), "id")], [2, 1, [chat.id]]);
});

it("reads the server's health, capabilities and OpenAPI document", async () => {
  const client = await signIn();

  assert.deepEqual(await client.health(), { status: "ok" });
  assert.deepEqual(each((await client.capabilities()).models, "modelId"), ["scripted"]);
  assert.partialDeepStrictEqual(await client.openapi(), { openapi: "3.1.0" });
});
