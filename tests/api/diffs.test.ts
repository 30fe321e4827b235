import assert from "node:assert/strict";
import { it } from "node:test";
import { assertMissing, each, type Json } from "../support/contract.ts";
import { base64, LOGO, lines, noise, sha256 } from "../support/files.ts";
import { startStack } from "../support/stack.ts";
import { versionPath } from "../support/user.ts";

const stack = await startStack();
const user = await stack.user();

const diff = (version: Json, from?: Json) => user.get(`${versionPath(version)}/diff${from ? `?from=${from.id}` : ""}`);

it("compares a version with its parent, file by file", async () => {
  const files = { "edited.txt": lines(), "gone.txt": "gone\n", "logo.png": LOGO, "old.txt": "moved\n", "same.txt": "" };
  const [edited, logo] = [lines({ 5: "five" }), noise("new logo", 100)];
  const base = (await user.import(files)).version;
  const changes = [
    { type: "write", path: "added.txt", content: "added\n" },
    { type: "write", path: "edited.txt", content: edited },
    { type: "delete", path: "gone.txt" },
    { type: "write-artifact", path: "logo.png", base64: base64(logo) },
    { type: "move", from: "old.txt", to: "new.txt" },
  ];
  const reply = await diff((await user.post(`${versionPath(base)}/changes`, { changes })).version);

  assert.equal(reply.fromVersionId, base.id);
  assert.deepEqual(each(reply.files, "status"), ["added", "modified", "deleted", "modified", "moved"]);
  assert.partialDeepStrictEqual(reply.files, [
    { path: "added.txt", previousChecksum: null, lines: { additions: 1, deletions: 0 } },
    { path: "edited.txt", previousPath: null, checksum: sha256(edited), previousChecksum: sha256(lines()) },
    { path: "gone.txt", checksum: null, lines: { additions: 0, deletions: 1 } },
    { path: "logo.png", checksum: sha256(logo), lines: null },
    { path: "new.txt", previousPath: "old.txt", lines: { additions: 0, deletions: 0, patch: "" } },
  ]);
  const patch = "@@ -2,7 +2,7 @@\n line 2\n line 3\n line 4\n-line 5\n+five\n line 6\n line 7\n line 8\n";
  assert.deepEqual(reply.files[1].lines, { additions: 1, deletions: 1, patch });
});

it("sees a move through an edit", async () => {
  const base = (await user.import({ "a.txt": lines() })).version;
  const changes = [
    { type: "delete", path: "a.txt" },
    { type: "write", path: "b.txt", content: lines({ 1: "one" }) },
  ];
  const { files } = await diff((await user.post(`${versionPath(base)}/changes`, { changes })).version);

  assert.equal(files.length, 1);
  assert.partialDeepStrictEqual(files, [{ status: "moved", previousPath: "a.txt", lines: { additions: 1 } }]);
});

it("compares any two versions, in either direction", async () => {
  const base = (await user.import()).version;
  const [left, right] = [await user.write(base, { left: "l" }), await user.write(base, { right: "r" })];

  assert.deepEqual(each((await diff(right, left)).files, "status"), ["deleted", "added"]);
  assert.deepEqual(each((await diff(left, right)).files, "status"), ["added", "deleted"]);
  assert.deepEqual(await diff(left, left), { fromVersionId: left.id, files: [] });
});

it("shows every file as added in the first version of a chat or a fork", async () => {
  const first = (await user.import()).version;
  for (const version of [first, (await user.post(`${versionPath(first)}/fork`)).version]) {
    const { fromVersionId, files } = await diff(version);
    assert.deepEqual([fromVersionId, each(files, "status")], [null, ["added", "added", "added"]]);
  }
});

it("does not compare with what is not a version of the chat", async () => {
  const [{ version }, other] = [await user.import(), await user.import()];
  for (const from of [other.version.id, "not-an-id"]) {
    assertMissing(await user.send("GET", `${versionPath(version)}/diff?from=${from}`));
  }
});
