import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { assertInvalid, assertMissing, assertRefused, each, type Json } from "../support/contract.ts";
import { base64, type Files, LOGO, lines, noise, sha256 } from "../support/files.ts";
import { startStack } from "../support/stack.ts";
import { chatPath, versionPath } from "../support/user.ts";

const stack = await startStack();
const user = await stack.user();

const FILES = { "a.txt": lines(), "b.txt": "b\n", "logo.png": LOGO };
const [OUR_LOGO, THEIR_LOGO] = [noise("ours", 500), noise("theirs", 500)];

const write = (path: string, content: string) => ({ type: "write", path, content });
const writeBytes = (path: string, bytes: Uint8Array) => ({ type: "write-artifact", path, base64: base64(bytes) });
const move = (from: string, to: string) => ({ type: "move", from, to });
const remove = (path: string) => ({ type: "delete", path });

/** A chat whose first version has been overtaken by these changes, and a way to commit on that first version. */
async function overtaken(...theirs: object[]) {
  const { chat, version: base } = await user.import(FILES);
  const latest = (await user.post(`${versionPath(base)}/changes`, { changes: theirs })).version;
  const commit = (changes: object[], input: object = {}, headers = {}) =>
    user.with(headers).send("POST", `${chatPath(chat)}/commits`, { baseVersionId: base.id, changes, ...input });
  const answer = (changes: object[], ...files: object[]) =>
    commit(changes, { resolve: { latestVersionId: latest.id, files } });
  return { chat, base, latest, commit, answer };
}

describe("a commit", () => {
  it("is merged by line onto the latest version", async () => {
    const { latest, commit } = await overtaken(write("a.txt", lines({ 8: "theirs" })), remove("b.txt"));
    const named = { title: "Named", summary: "Why" };
    const { status, body } = await commit([write("a.txt", lines({ 2: "ours" })), write("c.txt", "c")], named);

    assert.equal(status, 201);
    assert.partialDeepStrictEqual(body.version, { number: 3, origin: "edited", parentVersionId: latest.id, ...named });
    assert.deepEqual(body, await user.get(versionPath(body.version)));
    const merged = { "a.txt": lines({ 2: "ours", 8: "theirs" }), "c.txt": "c", "logo.png": LOGO };
    assert.deepEqual(await user.files(body.version), merged);
  });

  it("follows a file that was moved and edited", async () => {
    const { chat, commit } = await overtaken(move("a.txt", "src/z.txt"), write("src/z.txt", lines({ 8: "theirs" })));
    await commit([write("a.txt", lines({ 2: "ours" }))]);

    const files = await user.latestFiles(chat);
    assert.deepEqual([files["a.txt"], files["src/z.txt"]], [undefined, lines({ 2: "ours", 8: "theirs" })]);
  });

  it("makes the first version of a chat that has none", async () => {
    const path = `${chatPath(await user.createChat())}/commits`;
    const first = (await user.post(path, { baseVersionId: null, changes: [write("a", "a")] })).version;
    const second = (await user.post(path, { baseVersionId: null, changes: [write("b", "b")] })).version;

    assert.deepEqual([first.parentVersionId, second.parentVersionId], [null, first.id]);
    assert.deepEqual(await user.files(second), { a: "a", b: "b" });
  });

  it("returns the latest version if that has its changes already", async () => {
    const { chat, latest, commit } = await overtaken(write("b.txt", "same"));
    assert.deepEqual((await commit([write("b.txt", "same")])).body.version, latest);
    assert.equal((await user.versions(chat)).length, 2);
  });

  it("lines up behind the commits that race it", async () => {
    const { chat, commit } = await overtaken(write("a.txt", lines({ 9: "theirs" })));
    await Promise.all([1, 3, 5, 7].map((line) => commit([write("a.txt", lines({ [line]: "raced" }))])));

    const versions = await user.versions(chat);
    assert.deepEqual(each(versions, "parentVersionId"), [...each(versions, "id").slice(1), null]);
    const merged = lines({ 1: "raced", 3: "raced", 5: "raced", 7: "raced", 9: "theirs" });
    assert.equal((await user.latestFiles(chat))["a.txt"], merged);
  });

  it("writes binary files, and its list of changes names them by checksum", async () => {
    const { commit } = await overtaken(remove("a.txt"));
    const { version } = (await commit([writeBytes("logo.png", OUR_LOGO), writeBytes("b.txt", THEIR_LOGO)])).body;

    assert.deepEqual(await user.files(version), { "b.txt": THEIR_LOGO, "logo.png": OUR_LOGO });
    const { changes } = await user.get(`${versionPath(version)}/changes`);
    assert.deepEqual(each(changes, "checksum").sort(), [OUR_LOGO, THEIR_LOGO].map(sha256).sort());
  });

  it("is made once for a key, even when a repeat would now clash", async () => {
    const { chat, commit } = await overtaken(remove("b.txt"));
    const keyed = (text: string) => commit([write("a.txt", lines({ 2: text }))], {}, { "idempotency-key": chat.id });
    const [first, raced] = await Promise.all([keyed("ours"), keyed("ours")]);
    await user.write(first.body.version, { "a.txt": lines({ 2: "later" }) });

    assert.deepEqual([raced.body, (await keyed("ours")).body], [first.body, first.body]);
    assertRefused(await keyed("other"), 409, "idempotency_key_reused");
    assert.equal((await user.versions(chat)).length, 4);
  });
});

describe("a conflict", () => {
  const THEIRS = lines({ 2: "theirs", 8: "only theirs" });
  const OURS = lines({ 2: "ours", 5: "only ours" });
  const settled = (line: string) => lines({ 2: line, 5: "only ours", 8: "only theirs" });

  it("is a 409 with every side, and stores nothing", async () => {
    const { chat, latest, commit } = await overtaken(write("a.txt", THEIRS));
    const reply = await commit([write("a.txt", OURS), write("c.txt", "c")]);

    assertRefused(reply, 409, "merge_conflict", /a\.txt/);
    const side = (content: string) => {
      return { type: "text", path: "a.txt", checksum: sha256(content), size: content.length, content };
    };
    const marked = settled("<<<<<<< ours\nours\n=======\ntheirs\n>>>>>>> theirs");
    assert.equal(reply.body.latestVersionId, latest.id);
    assert.deepEqual(reply.body.conflicts, [
      { type: "lines", path: "a.txt", base: side(lines()), ours: side(OURS), theirs: side(THEIRS), marked },
    ]);
    assert.deepEqual((await user.versions(chat))[0], latest);
  });

  /** The two changes, the conflict's type and path, and what is left of the files when each side is taken. */
  type Clash = [
    ours: object,
    theirs: object,
    type: string,
    path: string,
    ifOurs: Partial<Files>,
    ifTheirs: Partial<Files>,
  ];
  const CLASHES: Record<string, Clash> = {
    "the same line": [
      write("a.txt", OURS),
      write("a.txt", THEIRS),
      "lines",
      "a.txt",
      { "a.txt": settled("ours") },
      { "a.txt": settled("theirs") },
    ],
    "two new files at one path": [write("c", "1\n"), write("c", "2\n"), "lines", "c", { c: "1\n" }, { c: "2\n" }],
    "one binary file": [
      writeBytes("logo.png", OUR_LOGO),
      writeBytes("logo.png", THEIR_LOGO),
      "binary",
      "logo.png",
      { "logo.png": OUR_LOGO },
      { "logo.png": THEIR_LOGO },
    ],
    "our edit of what they deleted": [
      write("b.txt", "1"),
      remove("b.txt"),
      "deleted",
      "b.txt",
      { "b.txt": "1" },
      { "b.txt": undefined },
    ],
    "our deletion of what they edited": [
      remove("b.txt"),
      write("b.txt", "2"),
      "deleted",
      "b.txt",
      { "b.txt": undefined },
      { "b.txt": "2" },
    ],
    "two moves of one file": [
      move("b.txt", "x"),
      move("b.txt", "y"),
      "moved",
      "x",
      { "b.txt": undefined, x: "b\n" },
      { "b.txt": undefined, y: "b\n" },
    ],
    "our folder and their file": [write("c/d", "1"), write("c", "2"), "path", "c/d", { "c/d": "1" }, { c: "2" }],
    "names that differ in case": [write("C", "1"), write("c", "2"), "path", "C", { C: "1" }, { c: "2" }],
  };

  for (const [name, [ours, theirs, type, path, ifOurs, ifTheirs]] of Object.entries(CLASHES)) {
    it(`over ${name} is settled by taking either side`, async () => {
      for (const [take, outcome] of Object.entries({ ours: ifOurs, theirs: ifTheirs })) {
        const { chat, commit, answer } = await overtaken(theirs);
        const { conflicts } = (await commit([ours])).body;
        assert.deepEqual([each(conflicts, "type"), each(conflicts, "path")], [[type], [path]]);

        assert.equal((await answer([ours], { path, take })).status, 201);
        const kept = Object.entries({ ...FILES, ...outcome }).filter(([, content]) => content !== undefined);
        assert.deepEqual(await user.latestFiles(chat), Object.fromEntries(kept));
      }
    });
  }

  it("is settled by a whole text, once every file has an answer", async () => {
    const { chat, answer } = await overtaken(write("a.txt", THEIRS), remove("b.txt"));
    const changes = [write("a.txt", OURS), write("b.txt", "edited")];
    const text = { path: "a.txt", content: "by hand\n" };

    assert.partialDeepStrictEqual((await answer(changes, text)).body.conflicts, [{ path: "b.txt", theirs: null }]);
    await answer(changes, text, { path: "b.txt", take: "ours" });
    assert.deepEqual(await user.latestFiles(chat), { ...FILES, "a.txt": "by hand\n", "b.txt": "edited" });
  });

  it("does not use up the commit's key", async () => {
    const { chat, latest, commit } = await overtaken(write("a.txt", THEIRS));
    const key = { "idempotency-key": chat.id };
    const resolve = { latestVersionId: latest.id, files: [{ path: "a.txt", take: "ours" }] };

    assertRefused(await commit([write("a.txt", OURS)], {}, key), 409, "merge_conflict");
    assert.equal((await commit([write("a.txt", OURS)], { resolve }, key)).status, 201);
  });

  it("has an answer that covers only what was shown", async () => {
    const { chat, latest, answer } = await overtaken(write("a.txt", THEIRS));
    const takeOurs = () => answer([write("a.txt", OURS)], { path: "a.txt", take: "ours" });

    const clashing = await user.write(latest, { "a.txt": THEIRS.replace("theirs", "unseen") });
    assert.partialDeepStrictEqual((await takeOurs()).body, { code: "merge_conflict", latestVersionId: clashing.id });

    await user.write(latest, { "a.txt": `${THEIRS}unseen\n` });
    await takeOurs();
    assert.equal((await user.latestFiles(chat))["a.txt"], `${settled("ours")}unseen\n`);
  });
});

describe("bad input", () => {
  it("is refused by name, and stores nothing", async () => {
    const { chat, latest, commit, answer } = await overtaken(write("b.txt", "theirs"));
    const ours = [write("b.txt", "ours")];

    assertInvalid(await commit(ours, { baseVersionId: undefined }), /baseVersionId/);
    assertInvalid(await commit(ours, { baseVersionId: 7 }), /baseVersionId/);
    assertInvalid(await commit([]), /changes/);
    assertInvalid(await commit([remove("gone.txt")]), /gone\.txt/);
    assertInvalid(await commit([write("../out.txt", "")]), /out\.txt/);
    assertInvalid(await commit([{ type: "write-artifact", path: "x.png" }]), /base64/);
    assertInvalid(await commit([{ type: "write-artifact", path: "x.png", base64: "***" }]), /base64/i);
    assertInvalid(await commit(ours, { resolve: { files: [{ path: "b.txt", take: "ours" }] } }), /latestVersionId/);
    assertInvalid(await answer(ours, { path: "b.txt" }), /take and content/);
    assertInvalid(await answer(ours, { path: "b.txt", take: "ours", content: "" }), /take and content/);
    assertInvalid(await answer(ours, { path: "b.txt", take: "both" }), /take/);
    assertInvalid(await answer(ours, { path: "b.txt", content: "\0" }), /NUL/);
    assert.deepEqual((await user.versions(chat))[0], latest);
  });

  it("does not find the versions of another chat", async () => {
    const { commit } = await overtaken(remove("a.txt"));
    const other: Json = (await user.import(FILES)).version;
    const files = [{ path: "b.txt", take: "ours" }];

    assertMissing(await commit([remove("b.txt")], { baseVersionId: other.id }));
    assertMissing(await commit([remove("b.txt")], { resolve: { latestVersionId: other.id, files } }));
  });

  it("cannot change a locked file, or empty the project by merging", async () => {
    const locked = (await user.import(FILES, { filePolicy: { locked: ["logo.png"] } })).version;
    const changes = [writeBytes("logo.png", OUR_LOGO)];
    assertInvalid(
      await user.send("POST", `/chats/${locked.chatId}/commits`, { baseVersionId: locked.id, changes }),
      /locked/,
    );

    const { commit } = await overtaken(remove("a.txt"), remove("b.txt"));
    assertInvalid(await commit([remove("logo.png")]), /empty/);
  });
});
