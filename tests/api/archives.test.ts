import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { unzipSync } from "fflate";
import { CLUTTERED, ENV_MARKER, REFUSALS, reasons, SAMPLES } from "../support/archives.ts";
import { assertInvalid } from "../support/contract.ts";
import { checksums } from "../support/files.ts";
import { call, calls, DONE, resultsOf, script } from "../support/scripts.ts";
import { startStack } from "../support/stack.ts";
import { type User, versionPath } from "../support/user.ts";
import { archive, directoryOf, entriesOf, executablesOf, FLAG, MODE, zip } from "../support/zip.ts";

const stack = await startStack();
const user = await stack.user();

const upload = (bytes: Uint8Array, by: User = user) =>
  by.with({ "content-type": "application/zip" }).send("POST", "/chats/imports", bytes);
const download = async (version: object) => (await user.send("GET", `${versionPath(version)}/download`)).bytes;

describe("an archive is imported", () => {
  for (const [name, { bytes, files, skipped = {}, executables = [] }] of Object.entries(SAMPLES)) {
    it(name, async () => {
      const { status, body } = await upload(bytes);
      assert.equal(status, 201, body.error);
      assert.deepEqual(await user.files(body.version), files);
      assert.deepEqual(reasons(body.skipped), skipped);

      const exported = await download(body.version);
      assert.deepEqual(checksums(unzipSync(exported)), checksums(files));
      assert.deepEqual(executablesOf(exported), executables);
    });
  }
});

describe("an archive is refused, and leaves no chat", () => {
  for (const [name, bytes, cause] of REFUSALS) {
    it(name, async () => {
      const owner = await stack.user();
      assertInvalid(await upload(bytes, owner), cause);
      assert.deepEqual(await owner.listChats(), []);
    });
  }
});

it("refuses an archive that holds only what is skipped", async () => {
  assertInvalid(await upload(zip({ ".env": "", ".git/HEAD": "" })), /empty/);
});

it("flags the names in a download as UTF-8", async () => {
  const { version } = (await upload(archive(entriesOf({ "café.txt": "" }, { flags: 0 })))).body;
  assert.ok((directoryOf(await download(version))["café.txt"]?.flags ?? 0) & FLAG.utf8);
});

it("keeps a run bit through an edit, a move and a merge", async () => {
  const scripts = entriesOf({ "a.sh": "a\n", "b.sh": "b\n" }, { mode: MODE.executable });
  const base = (await upload(archive(scripts))).body.version;
  await user.write(base, { "a.sh": "edited\n", "b.sh": "edited too\n", "plain.txt": "" });
  const changes = [{ type: "move", from: "b.sh", to: "bin/b.sh" }];
  const { version } = await user.post(`/chats/${base.chatId}/commits`, { baseVersionId: base.id, changes });

  assert.deepEqual(executablesOf(await download(version)), ["a.sh", "bin/b.sh"]);
});

it("lets nothing that it skipped reach the model, an event or storage", async () => {
  const { chat } = (await upload(zip(CLUTTERED))).body;
  const run = script(calls(call("read_file", { path: ".env" }), call("search", { query: "TOKEN" })), DONE);
  const { events } = await user.generate(run, chat);

  assert.match(resultsOf(run).join(), /\.env\.example/);
  assert.ok(!JSON.stringify([run.requests.map(({ body }) => body), events]).includes(ENV_MARKER));
  assert.equal(await stack.stores.objectsHold(ENV_MARKER), false);
});
