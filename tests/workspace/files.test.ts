// The calls that need no network, on both kinds of workspace.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { Ajv2020 } from "ajv/dist/2020.js";
import { unzipSync } from "fflate";
import { ConfigurationError, createWorkspace } from "viby-edge";
import { each, type Json } from "../support/contract.ts";
import { checksums, LOGO, lines, noise, sha256, utf8 } from "../support/files.ts";
import { startStack } from "../support/stack.ts";
import { device, fileList, filesOf, type Workspace, writeFiles } from "../support/workspaces.ts";

const stack = await startStack();
const user = await stack.user();

const FILES = {
  LICENSE: "All rights reserved\n",
  "notes.txt": lines(),
  "public/logo.png": LOGO,
  "src/App.tsx": "const title = 'Hello';\n  return <h1>hello, a.c</h1>;\n",
  "src/ui/Nav.tsx": "export const Nav = 'abc';\n",
  "src/util.ts": "// Hello\n",
};
const files = fileList(FILES).map((file) => ({ ...file, locked: file.path === "LICENSE" }));

const KINDS: Record<string, () => Promise<Workspace>> = {
  createWorkspace: async () => createWorkspace({ files }),
  async "workspaces.open, once the network is gone"() {
    const { client, network } = device(user);
    const { chat } = await client.chats.import({ source: { type: "files", files } });
    const workspace = await client.workspaces.open(chat.id);
    network.fate = () => "dropped";
    return workspace;
  },
};

for (const [kind, open] of Object.entries(KINDS)) {
  const check = (name: string, body: (workspace: Workspace) => Promise<void>) =>
    it(name, async (t) => {
      const workspace = await open();
      t.after(() => workspace.close());
      await body(workspace);
    });

  describe(kind, () => {
    check("lists files by prefix and glob", async ({ tools }) => {
      const paths = async (filter: object) => each(await tools.listFiles(filter), "path");

      assert.deepEqual(await paths({}), Object.keys(FILES));
      assert.deepEqual(await paths({ prefix: "src/ui" }), ["src/ui/Nav.tsx"]);
      assert.deepEqual(await paths({ glob: "src/**/*.tsx" }), ["src/App.tsx", "src/ui/Nav.tsx"]);
      assert.deepEqual(await paths({ glob: "src/*.tsx" }), ["src/App.tsx"]);
      assert.deepEqual(await paths({ glob: "N*.tsx" }), ["src/ui/Nav.tsx"]);
      assert.deepEqual(await paths({ prefix: "public", glob: "*.tsx" }), []);
    });

    check("describes and reads text and binary files", async (workspace) => {
      const [logo] = await workspace.tools.listFiles({ prefix: "public" });
      const described = { mediaType: "image/png", size: LOGO.length, checksum: sha256(LOGO), locked: false };
      assert.deepEqual(logo, { type: "artifact", path: "public/logo.png", ...described });

      const [license] = await workspace.tools.listFiles();
      assert.partialDeepStrictEqual(license, { type: "text", checksum: sha256(FILES.LICENSE), locked: true });
      assert.deepEqual(await workspace.tools.readFile({ path: "LICENSE" }), { ...license, content: FILES.LICENSE });
      assert.deepEqual(await workspace.readBytes("LICENSE"), utf8(FILES.LICENSE));
      assert.deepEqual(await filesOf(workspace), FILES);
    });

    check("searches for text or a pattern", async ({ tools }) => {
      const hits = async (input: Parameters<typeof tools.search>[0]) =>
        (await tools.search(input)).map(({ path, line, column }) => `${path}:${line}:${column}`);

      assert.deepEqual(await hits({ query: "hello" }), ["src/App.tsx:1:16", "src/App.tsx:2:14", "src/util.ts:1:4"]);
      assert.deepEqual(await hits({ query: "hello", caseSensitive: true }), ["src/App.tsx:2:14"]);
      assert.deepEqual(await hits({ query: "hello", glob: "*.ts" }), ["src/util.ts:1:4"]);
      assert.deepEqual(await hits({ query: "a.c" }), ["src/App.tsx:2:21"]);
      assert.deepEqual(await hits({ query: "a.c", regex: true, prefix: "src/ui" }), ["src/ui/Nav.tsx:1:21"]);
      assert.deepEqual(await hits({ query: "^LINE [35]$", regex: true }), ["notes.txt:3:1", "notes.txt:5:1"]);
      assert.deepEqual(each(await tools.search({ query: "line", limit: 2 }), "preview"), ["line 1", "line 2"]);

      await tools.writeFile({ path: "many.txt", content: `${"a".repeat(200)}!\n`.repeat(60) });
      assert.equal((await hits({ query: "aaa" })).length, 50);
      // A backtracking matcher would never finish this one.
      assert.deepEqual(await hits({ query: "^(a+)+$", regex: true }), []);
    });

    check("writes, edits, moves and deletes, with changes that the server applies alike", async (workspace) => {
      const { tools } = workspace;
      const icon = noise("icon", 300);
      const results = [
        await tools.writeFile({ path: "./data.txt", content: "\uFEFFé😀,é😀\r\n", mediaType: "text/csv" }),
        await tools.editFile({ path: "data.txt", oldText: "é", newText: "e", replaceAll: true }),
        await tools.writeFile({ path: "icon.png", bytes: icon }),
        await tools.moveFile({ from: "public/logo.png", to: "logo.png" }),
        await tools.deleteFile({ path: "notes.txt" }),
      ];
      assert.deepEqual(each(results, "type"), ["write", "write", "write-artifact", "move", "delete"]);

      const { "public/logo.png": logo, "notes.txt": _, ...rest } = FILES;
      const expected = { ...rest, "data.txt": "\uFEFFe😀,e😀\r\n", "icon.png": icon, "logo.png": logo };
      assert.deepEqual(await filesOf(workspace), expected);
      assert.deepEqual(checksums(unzipSync(await workspace.toZip())), checksums(expected));

      const { chat, version } = await user.import(FILES);
      const applied = await user.client().chats.versions.apply(chat.id, version.id, { changes: workspace.changes() });
      assert.deepEqual(await user.files(applied.version), expected);
      assert.partialDeepStrictEqual(applied.entries, [{ path: "data.txt", mediaType: "text/csv" }]);
      assert.deepEqual(workspace.diff(), (await user.client().chats.versions.diff(chat.id, applied.version.id)).files);
    });

    check("has no changes once edits cancel out, or are committed", async (workspace) => {
      await writeFiles(workspace, { "notes.txt": "other", "new.txt": "new" });
      await workspace.tools.writeFile({ path: "notes.txt", content: lines() });
      await workspace.tools.deleteFile({ path: "new.txt" });
      assert.deepEqual([workspace.changes(), workspace.diff()], [[], []]);

      await workspace.tools.writeFile({ path: "notes.txt", content: "committed\n" });
      await workspace.commit({ summary: "Notes" });
      assert.deepEqual([workspace.changes(), workspace.diff()], [[], []]);
      await workspace.tools.writeFile({ path: "notes.txt", content: "later\n" });
      assert.match(workspace.diff()[0]?.lines?.patch ?? "", /^-committed\n\+later\n/m);
    });

    check("refuses a wrong call by name, and changes nothing", async (workspace) => {
      const tools: Json = workspace.tools;
      const refusals: [() => Promise<unknown>, RegExp][] = [
        [() => tools.readFile({ path: "gone.txt" }), /gone\.txt/],
        [() => tools.readFile({ path: "public/logo.png" }), /binary/],
        [() => workspace.readBytes("gone.txt"), /gone\.txt/],
        [() => tools.search({ query: "(?=a)", regex: true }), /look|regular expression/i],
        [() => tools.search({}), /query/],
        [() => tools.writeFile({ path: "../out.txt", content: "" }), /out\.txt/],
        [() => tools.writeFile({ path: "LICENSE", content: "" }), /locked/],
        [() => tools.writeFile({ path: "src", content: "" }), /file and a folder/],
        [() => tools.writeFile({ path: "src/app.tsx", content: "" }), /collides/],
        [() => tools.writeFile({ path: "a.txt" }), /content|bytes/],
        [() => tools.writeFile({ path: "a.txt", content: 7 }), /content/],
        [() => tools.writeFile({ content: "" }), /path/],
        [() => tools.writeFile({ path: "a.txt", content: "\0" }), /NUL/],
        [() => tools.writeFile({ path: "a.bin", bytes: new Uint8Array(25_000_001) }), /limit/],
        [() => tools.editFile({ path: "notes.txt", oldText: "absent", newText: "" }), /not|no /i],
        [() => tools.editFile({ path: "notes.txt", oldText: "line", newText: "" }), /replaceAll/],
        [() => tools.moveFile({ from: "notes.txt", to: "src/util.ts" }), /exists/],
        [() => tools.moveFile({ from: "LICENSE", to: "COPYING" }), /locked/],
        [() => tools.deleteFile({ path: "LICENSE" }), /locked/],
        [() => workspace.resolve("notes.txt", { take: "ours" }), /conflict/],
      ];
      for (const [call, message] of refusals) {
        await assert.rejects(
          call,
          { constructor: ConfigurationError, message },
          `${call} was not refused with ${message}`,
        );
      }
      assert.deepEqual([await filesOf(workspace), workspace.changes(), await workspace.undo()], [FILES, [], false]);
    });

    check("undoes and redoes each kind of edit", async (workspace) => {
      const { tools } = workspace;
      const history = [await filesOf(workspace)];
      for (const edit of [
        () => tools.editFile({ path: "notes.txt", oldText: "line 2", newText: "two" }),
        () => tools.moveFile({ from: "notes.txt", to: "moved.txt" }),
        () => tools.deleteFile({ path: "public/logo.png" }),
        () => tools.writeFile({ path: "public", bytes: noise("file", 10) }),
      ]) {
        await edit();
        history.push(await filesOf(workspace));
      }
      for (const before of history.toReversed().slice(1)) {
        assert.deepEqual([await workspace.undo(), await filesOf(workspace)], [true, before]);
      }
      assert.deepEqual([await workspace.undo(), workspace.changes()], [false, []]);
      for (const after of history.slice(1)) {
        assert.deepEqual([await workspace.redo(), await filesOf(workspace)], [true, after]);
      }

      await workspace.undo();
      await tools.writeFile({ path: "new.txt", content: "" });
      assert.equal(await workspace.redo(), false);
    });

    check("keeps the order of edits that are not awaited, and remembers the last 100", async (workspace) => {
      const read = async () => (await workspace.tools.readFile({ path: "count" })).content;
      await Promise.all(
        Array.from({ length: 120 }, (_, n) => workspace.tools.writeFile({ path: "count", content: `${n + 1}` })),
      );
      assert.equal(await read(), "120");

      while (await workspace.undo());
      assert.equal(await read(), "20");
    });

    check("tells a subscriber of each change until it stops, and lets it call back in", async (workspace) => {
      const heard: [string[], number][] = [];
      const stop = workspace.subscribe(({ paths }) => {
        if (paths.length > 0) heard.push([paths.toSorted(), workspace.changes().length]);
      });
      await workspace.tools.moveFile({ from: "notes.txt", to: "z.txt" });
      await workspace.tools.writeFile({ path: "a.txt", content: "" });
      await workspace.undo();
      stop();
      await workspace.redo();

      assert.deepEqual(heard, [
        [["notes.txt", "z.txt"], 1],
        [["a.txt"], 2],
        [["a.txt"], 1],
      ]);
    });

    check("gives a model the agent's tools, which answer a wrong call in words", async (workspace) => {
      const definitions = workspace.toolDefinitions();
      const inputs: Record<string, object> = {
        workspace_write_file: { path: "a.txt", content: "first\n" },
        workspace_edit_file: { path: "a.txt", oldText: "first", newText: "second" },
        workspace_move_file: { from: "a.txt", to: "b.txt" },
        workspace_delete_file: { path: "notes.txt" },
        workspace_list_files: {},
        workspace_read_file: { path: "b.txt" },
        workspace_search: { query: "second" },
      };
      assert.deepEqual(each(definitions, "name").sort(), Object.keys(inputs).sort());
      const named = (name: string): Json => definitions.find((tool) => tool.name === name);

      const said = [];
      for (const [name, input] of Object.entries(inputs)) {
        assert.ok(
          named(name).description &&
            new Ajv2020({ logger: false, strict: false }).validate(named(name).parameters, input),
          name,
        );
        said.push(await named(name).execute(input));
      }
      assert.match(said.slice(-3).join("|"), /b\.txt.*\|.*second.*\|.*b\.txt.*second/s);
      assert.deepEqual(each(workspace.diff(), "status"), ["added", "deleted"]);
      assert.match(await named("workspace_delete_file").execute({ path: "LICENSE" }), /locked/);
      assert.match(await named("workspace_read_file").execute({}), /path/);
    });

    it("refuses calls once it is closed", async () => {
      const workspace = await open();
      await workspace.close();
      await workspace.close();
      await assert.rejects(workspace.tools.readFile({ path: "LICENSE" }), {
        name: "ConfigurationError",
        message: /closed/,
      });
    });
  });
}
