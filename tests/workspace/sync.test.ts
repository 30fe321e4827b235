import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { each } from "../support/contract.ts";
import { checksums, LOGO, lines, noise } from "../support/files.ts";
import { startStack } from "../support/stack.ts";
import { chatPath } from "../support/user.ts";
import { commitFiles, device, filesOf, writeFiles } from "../support/workspaces.ts";

const stack = await startStack();
const user = await stack.user();

const FILES = { "a.txt": lines(), "b.txt": "b\n", "logo.png": LOGO };

async function open() {
  const { chat, version } = await user.import(FILES);
  const { client, network } = device(user);
  return { chat, version, client, network, workspace: await client.workspaces.open(chat.id) };
}

describe("syncing", () => {
  it("sends each commit as a version, and says how things stand", async () => {
    const { chat, workspace } = await open();
    const states = [workspace.state];
    workspace.subscribe(({ state }) => state === states.at(-1) || states.push(state));
    const logo = noise("new logo", 100);

    await writeFiles(workspace, { "logo.png": logo });
    await workspace.commit({ title: "Logo", summary: "First" });
    await workspace.tools.moveFile({ from: "b.txt", to: "c.txt" });
    await workspace.commit({ summary: "Second" });
    assert.equal((await user.versions(chat)).length, 1);
    const result = await workspace.sync();

    const versions = await user.versions(chat);
    assert.deepEqual(result, { versionId: versions[0].id, conflicts: [] });
    assert.partialDeepStrictEqual(versions, [
      { number: 3, summary: "Second" },
      { title: "Logo", summary: "First" },
    ]);
    assert.deepEqual(await user.latestFiles(chat), { "a.txt": lines(), "c.txt": "b\n", "logo.png": logo });
    assert.deepEqual(states, ["saved", "unsynced", "syncing", "saved"]);
  });

  it("merges the latest version under a draft, and does not send the draft", async () => {
    const { chat, version, workspace } = await open();
    await writeFiles(workspace, { "a.txt": lines({ 2: "draft" }) });
    const latest = await user.write(version, { "a.txt": lines({ 8: "theirs" }), "new.txt": "new" });
    const heard: string[] = [];
    workspace.subscribe(({ paths }) => heard.push(...paths));

    assert.deepEqual(await workspace.sync(), { versionId: latest.id, conflicts: [] });
    const merged = lines({ 2: "draft", 8: "theirs" });
    assert.deepEqual(await filesOf(workspace), { ...FILES, "a.txt": merged, "new.txt": "new" });
    assert.deepEqual([each(workspace.changes(), "path"), heard.sort()], [["a.txt"], ["a.txt", "new.txt"]]);
    assert.deepEqual([workspace.state, (await user.versions(chat)).length], ["unsynced", 2]);
  });

  it("merges a write that was made from a text read before the sync", async () => {
    const { version, workspace } = await open();
    const { content } = await workspace.tools.readFile({ path: "a.txt" });
    await user.write(version, { "a.txt": lines({ 8: "theirs" }) });
    await workspace.sync();
    await writeFiles(workspace, { "a.txt": content.replace("line 2", "typed") });

    assert.equal((await filesOf(workspace))["a.txt"], lines({ 2: "typed", 8: "theirs" }));
  });

  it("does not undo what a sync brought in", async () => {
    const { version, workspace } = await open();
    await writeFiles(workspace, { "a.txt": lines({ 2: "draft" }) });
    await user.write(version, { "a.txt": lines({ 8: "theirs" }) });
    await workspace.sync();
    await workspace.undo();

    assert.match((await workspace.tools.readFile({ path: "a.txt" })).content, /theirs/);
  });

  for (const fate of ["dropped", "reply lost"] as const) {
    it(`throws and loses nothing when a commit's fate is "${fate}"`, async () => {
      const { chat, network, workspace } = await open();
      await commitFiles(workspace, { "b.txt": "first\n" });
      network.fate = (url) => (url.endsWith("/commits") ? fate : "delivered");
      await assert.rejects(workspace.sync());
      assert.equal(workspace.state, "unsynced");

      await commitFiles(workspace, { "b.txt": "second\n" });
      network.fate = () => "delivered";
      await Promise.all([workspace.sync(), workspace.sync()]);
      assert.deepEqual([(await user.versions(chat)).length, workspace.state], [3, "saved"]);
      assert.deepEqual(await user.latestFiles(chat), { ...FILES, "b.txt": "second\n" });
    });
  }

  it("takes edits while a commit is on its way", async () => {
    const { chat, version, network, workspace } = await open();
    await user.write(version, { "a.txt": lines({ 8: "theirs" }) });
    await commitFiles(workspace, { "a.txt": lines({ 2: "sent" }) });
    network.fate = async (url) => {
      if (url.endsWith("/commits"))
        await workspace.tools.editFile({ path: "a.txt", oldText: "line 5", newText: "typed" });
      return "delivered" as const;
    };
    await workspace.sync();

    assert.equal((await user.latestFiles(chat))["a.txt"], lines({ 2: "sent", 8: "theirs" }));
    assert.equal((await filesOf(workspace))["a.txt"], lines({ 2: "sent", 5: "typed", 8: "theirs" }));
  });

  it("makes the first version of a chat that has none", async () => {
    const chat = await user.createChat();
    const workspace = await user.client().workspaces.open(chat.id);
    await commitFiles(workspace, FILES);
    await workspace.sync();
    assert.deepEqual(await user.latestFiles(chat), FILES);
  });

  it("opens an older version as a workspace of its own", async () => {
    const { chat, version, client, workspace } = await open();
    await commitFiles(workspace, { "b.txt": "newer\n" });
    await workspace.sync();
    const old = await client.workspaces.open(chat.id, { versionId: version.id });
    await writeFiles(old, { "c.txt": "c" });

    assert.deepEqual(await filesOf(old), { ...FILES, "c.txt": "c" });
    assert.deepEqual(await filesOf(workspace), { ...FILES, "b.txt": "newer\n" });
  });

  it("refuses at once a commit that the server would never take", async () => {
    const { workspace } = await open();
    const assertRefused = (label: object, message: RegExp) =>
      assert.rejects(workspace.commit(label), { name: "ConfigurationError", message });
    await assertRefused({}, /no changes/);

    for (const path of Object.keys(FILES)) await workspace.tools.deleteFile({ path });
    await assertRefused({}, /empty/);
    await workspace.undo();
    await assertRefused({ title: "t".repeat(121) }, /title/);
    await assertRefused({ summary: "s".repeat(2_001) }, /summary/);
    await workspace.commit();
    await workspace.sync();
    assert.equal(workspace.state, "saved");
  });

  it("is not stuck behind a commit that would empty the project once merged", async () => {
    const { chat, version, client, workspace } = await open();
    const changes = ["a.txt", "logo.png"].map((path) => ({ type: "delete", path }) as const);
    await client.chats.commit(chat.id, { baseVersionId: version.id, changes });
    await workspace.tools.deleteFile({ path: "b.txt" });
    await workspace.commit();
    await commitFiles(workspace, { "c.txt": "c" });

    await workspace.sync();
    assert.deepEqual(await user.latestFiles(chat), { "c.txt": "c" });
  });

  it("sends more than one request can hold", async () => {
    const { chat, workspace } = await open();
    const large = { "one.bin": noise("one", 13_000_000), "two.bin": noise("two", 13_000_000) };
    await commitFiles(workspace, large);
    await workspace.sync();
    assert.deepEqual(checksums(await user.latestFiles(chat)), checksums({ ...FILES, ...large }));
  });

  it("keeps its work while the chat is deleted", async () => {
    const { chat, workspace } = await open();
    await commitFiles(workspace, { "b.txt": "kept\n" });
    await user.delete(chatPath(chat));
    await assert.rejects(workspace.sync(), { code: "not_found" });
    await assert.rejects(user.client().workspaces.open(chat.id), { code: "not_found" });

    await user.post(`${chatPath(chat)}/restore`);
    await workspace.sync();
    assert.equal((await user.latestFiles(chat))["b.txt"], "kept\n");
  });
});

describe("a conflict", () => {
  const OURS = { "a.txt": lines({ 2: "ours", 5: "only ours" }), "b.txt": "ours\n" };
  const THEIRS = { "a.txt": lines({ 2: "theirs", 8: "only theirs" }), "b.txt": "theirs\n" };
  const settled = (line: string) => lines({ 2: line, 5: "only ours", 8: "only theirs" });

  for (const [work, save] of Object.entries({ "a commit": commitFiles, "a draft": writeFiles })) {
    for (const [answer, expected] of [
      [{ take: "ours" }, settled("ours")],
      [{ take: "theirs" }, settled("theirs")],
      [{ content: "by hand\n" }, "by hand\n"],
    ] as const) {
      it(`in ${work} shows both sides, and is settled by ${JSON.stringify(answer)}`, async () => {
        const { chat, version, workspace } = await open();
        await save(workspace, OURS);
        await user.write(version, THEIRS);
        const { conflicts } = await workspace.sync();

        assert.deepEqual([workspace.state, workspace.conflicts()], ["conflict", conflicts]);
        assert.partialDeepStrictEqual(conflicts, [
          { type: "lines", path: "a.txt", ours: { content: OURS["a.txt"] }, theirs: { content: THEIRS["a.txt"] } },
          { type: "lines", path: "b.txt", base: { content: "b\n" } },
        ]);
        await workspace.resolve("a.txt", answer);
        assert.deepEqual(each(workspace.conflicts(), "path"), ["b.txt"]);
        assert.deepEqual(await filesOf(workspace), { ...FILES, ...OURS });

        await workspace.resolve("b.txt", { take: "ours" });
        if (save === writeFiles) await workspace.commit();
        assert.deepEqual((await workspace.sync()).conflicts, []);
        const files = { ...FILES, ...OURS, "a.txt": expected };
        assert.deepEqual(
          [await filesOf(workspace), await user.latestFiles(chat), workspace.state],
          [files, files, "saved"],
        );
      });
    }
  }

  it("holds up no edit or commit, and the work done meanwhile is kept", async () => {
    const { chat, version, workspace } = await open();
    await commitFiles(workspace, { "b.txt": "ours\n" });
    await user.write(version, { "b.txt": "theirs\n" });
    await workspace.sync();

    await commitFiles(workspace, { "c.txt": "committed" });
    await writeFiles(workspace, { "d.txt": "draft" });
    await workspace.resolve("b.txt", { take: "theirs" });
    await workspace.sync();

    const files = { ...FILES, "b.txt": "theirs\n", "c.txt": "committed" };
    assert.deepEqual([await user.latestFiles(chat), await filesOf(workspace)], [files, { ...files, "d.txt": "draft" }]);
  });

  it("comes back if the same lines changed again before the answer was sent", async () => {
    const { version, workspace } = await open();
    await commitFiles(workspace, { "b.txt": "ours\n" });
    const seen = await user.write(version, { "b.txt": "theirs\n" });
    await workspace.sync();
    await workspace.resolve("b.txt", { take: "ours" });
    await user.write(seen, { "b.txt": "unseen\n" });

    const { conflicts } = await workspace.sync();
    assert.partialDeepStrictEqual(conflicts, [{ ours: { content: "ours\n" }, theirs: { content: "unseen\n" } }]);
  });

  it("is typed for a binary file and for a deletion", async () => {
    const { chat, version, client, workspace } = await open();
    const [ours, theirs] = [noise("ours", 100), noise("theirs", 100)];
    await commitFiles(workspace, { "b.txt": "edited\n", "logo.png": ours });
    await client.chats.commit(chat.id, {
      baseVersionId: version.id,
      changes: [
        { type: "delete", path: "b.txt" },
        { type: "write-artifact", path: "logo.png", bytes: theirs },
      ],
    });

    assert.deepEqual(each((await workspace.sync()).conflicts, "type"), ["deleted", "binary"]);
    await workspace.resolve("b.txt", { take: "ours" });
    await workspace.resolve("logo.png", { take: "theirs" });
    await workspace.sync();
    const files = { ...FILES, "b.txt": "edited\n", "logo.png": theirs };
    assert.deepEqual([await filesOf(workspace), await user.latestFiles(chat)], [files, files]);
  });
});
