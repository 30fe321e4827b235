// Projects at the documented limits, where replies and copies are streamed rather than built whole.
import assert from "node:assert/strict";
import { it } from "node:test";
import { zipSync } from "fflate";
import { assertInvalid, type Json } from "../support/contract.ts";
import { checksums, type Files, noise, noisyText, utf8 } from "../support/files.ts";
import { call, calls, DONE, resultsOf, script } from "../support/scripts.ts";
import { startStack } from "../support/stack.ts";
import { versionPath } from "../support/user.ts";

const stack = await startStack();
const user = await stack.user();
const terse = user.with({ prefer: "entries=none" });

async function assertHolds(version: Json, files: Files): Promise<void> {
  const expected = checksums(files);
  assert.deepEqual(checksums(await user.files(version)), expected);
  assert.deepEqual(checksums(await user.download(version)), expected);
}

it("takes 10,000 files through an import, a prompt and a fork, but not one more", async () => {
  const paths = Array.from({ length: 10_000 }, (_, index) => `src/${index % 100}/${index}.ts`);
  const files = Object.fromEntries(paths.map((path) => [path, `// ${path}\n${noisyText(path, 200)}`]));
  const { chat } = await user.import(files);

  const last = "src/99/9999.ts";
  const edit = call("edit_file", { path: last, oldText: "// src", newText: "// edited" });
  const run = script(calls(call("search", { query: `// ${last}` }), edit), DONE);
  const { version } = await user.generate(run, chat);
  assert.ok(resultsOf(run)[0]?.includes(last));

  const fork = await terse.post(`${versionPath(version)}/fork`);
  await assertHolds(fork.version, { ...files, [last]: `// edited/99/9999.ts\n${noisyText(last, 200)}` });
  const changes = [{ type: "write", path: "one-more.ts", content: "" }];
  assertInvalid(await user.send("POST", `${versionPath(version)}/changes`, { changes }), /10,?000/);
  await stack.stores.versionFlushed(fork.version);
});

it("takes 25 MB files through an import, a fork and the loss of the chat's object", async () => {
  const [video, text] = [noise("video", 25_000_000), noisyText("text", 20_000_000)];
  const archive = zipSync({ "video.mp4": video, "data.txt": utf8(text) }, { level: 0 });
  const imported = await user.with({ "content-type": "application/zip" }).post("/chats/imports", archive);
  const { version } = await terse.post(`${versionPath(imported.version)}/fork`);

  await stack.stores.versionFlushed(version);
  await stack.crash(() => stack.stores.wipeObjects());
  await assertHolds(version, { "video.mp4": video, "data.txt": text });
});
