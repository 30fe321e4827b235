import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { assertFields, assertInvalid, assertMissing, each, type Json } from "../support/contract.ts";
import { base64, checksums, type Files, LOGO, noise, noisyText, PROJECT, sha256, utf8 } from "../support/files.ts";
import { startStack } from "../support/stack.ts";
import { chatPath, versionPath } from "../support/user.ts";
import { zip } from "../support/zip.ts";

const stack = await startStack();
const user = await stack.user();

/** Contents that a careless store would alter. */
const AWKWARD: Files = {
  "bom.css": "\uFEFFbody {}\n",
  "café/日本語 😀.md": "  naïve 😀 \u2028 \n\n",
  "crlf.txt": "one\r\ntwo\r\n",
  Dockerfile: "FROM scratch",
  "empty.ts": "",
  "escapes.json": '{"a": "\\u0000 \\ud800 \\\\"}\t',
  "large.bin": noise("large", 3_000_000),
  "large.txt": noisyText("large", 2_500_000),
  "latin1.txt": Uint8Array.of(0x63, 0x61, 0x66, 0xe9),
  "logo.png": LOGO,
};

const importZip = (files: Files, query = "") =>
  user.with({ "content-type": "application/zip" }).post(`/chats/imports${query}`, zip(files));
const apply = (version: Json, ...changes: object[]) =>
  user.send("POST", `${versionPath(version)}/changes`, { changes });
const entriesOf = async (version: Json): Promise<Json[]> => (await user.get(versionPath(version))).entries;
const lockedPaths = (entries: Json[]) => entries.filter((entry) => entry.locked).map((entry) => entry.path);

describe("importing", () => {
  it("makes a chat whose first version describes each file", async () => {
    const { chat, version, skipped } = await user.import(PROJECT, { title: "Shop", summary: "Hi", metadata: { a: 1 } });

    assert.deepEqual([chat.title, chat.metadata, skipped], ["Shop", { a: 1 }, []]);
    assertFields(version, "id chatId generationId parentVersionId number origin framework title summary createdAt");
    assert.partialDeepStrictEqual(version, { number: 1, origin: "imported", summary: "Hi", parentVersionId: null });
    const entries = await entriesOf(version);
    const described = (path: keyof typeof PROJECT, mediaType: string) => {
      return { path, mediaType, size: PROJECT[path].length, checksum: sha256(PROJECT[path]), locked: false };
    };
    assert.deepEqual(entries, [
      { type: "text", ...described("index.html", "text/html"), content: PROJECT["index.html"] },
      { type: "artifact", ...described("public/logo.png", "image/png"), artifactId: entries[1].artifactId },
      { type: "text", ...described("src/main.ts", "text/javascript"), content: PROJECT["src/main.ts"] },
    ]);
  });

  for (const [source, run] of Object.entries({
    files: () => user.import(AWKWARD),
    "a base64 ZIP": () => user.post("/chats/imports", { source: { type: "zip", base64: base64(zip(AWKWARD)) } }),
    "a raw ZIP": () => importZip(AWKWARD),
  })) {
    it(`keeps every byte of ${source}`, async () => {
      const { version } = await run();
      assert.deepEqual(checksums(await user.files(version)), checksums(AWKWARD));
      assert.deepEqual(checksums(await user.download(version)), checksums(AWKWARD));
    });
  }

  it("unwraps an archive's folder and reports what it skips", async () => {
    const paths = ["package.json", ".env.example", ".env", ".DS_Store", ".git/HEAD", "node_modules/a/index.js"];
    const files = Object.fromEntries(paths.map((path) => [`shop-main/${path}`, "{}"]));
    const { chat, version, skipped } = await importZip(files, "?title=My%20shop&summary=From%20GitHub");

    assert.deepEqual([chat.title, version.summary], ["My shop", "From GitHub"]);
    assert.deepEqual(each(await entriesOf(version), "path"), [".env.example", "package.json"]);
    for (const name of [".env", ".git", "node_modules"]) assert.ok(each(skipped, "path").join().includes(name), name);
  });

  it("normalises paths and keeps a media type that is given", async () => {
    const files = [{ path: ".\\src//lib/../a.ts", content: "", mediaType: "text/x-custom" }];
    const { version } = await user.post("/chats/imports", { source: { type: "files", files } });
    assert.partialDeepStrictEqual(await entriesOf(version), [{ path: "src/a.ts", mediaType: "text/x-custom" }]);
  });
});

describe("applying changes", () => {
  it("applies them in order to a new version, and leaves the base as it was", async () => {
    const base = (await user.import(PROJECT, { title: "Shop" })).version;
    const changes = [
      { type: "write", path: "draft.txt", content: " new " },
      { type: "move", from: "draft.txt", to: "notes.txt" },
      { type: "move", from: "public/logo.png", to: "logo.png" },
      { type: "delete", path: "index.html" },
    ];
    const { version, entries } = (await apply(base, ...changes)).body;

    assert.partialDeepStrictEqual(version, { number: 2, origin: "edited", parentVersionId: base.id, title: "Shop" });
    assert.deepEqual(entries, await entriesOf(version));
    const edited = { "logo.png": LOGO, "notes.txt": " new ", "src/main.ts": PROJECT["src/main.ts"] };
    assert.deepEqual(await user.files(version), edited);
    assert.deepEqual(await user.get(`${versionPath(version)}/changes`), { changes });
    assert.deepEqual(await user.files(base), PROJECT);
    assert.deepEqual(await user.get(`${versionPath(base)}/changes`), { changes: [] });
  });

  it("numbers versions one by one, even when they branch from one base at once", async () => {
    const base = (await user.import()).version;
    const versions = await Promise.all(["a", "b", "c", "d"].map((name) => user.write(base, { [name]: name })));

    assert.deepEqual(each(versions, "number").sort(), [2, 3, 4, 5]);
    assert.deepEqual(new Set(each(versions, "parentVersionId")), new Set([base.id]));
    assert.deepEqual(await user.files(versions[2]), { ...PROJECT, c: "c" });
  });

  it("keeps a file's media type when a write names none", async () => {
    const base = (await user.import({ "a.txt": "a" })).version;
    const typed = await apply(base, { type: "write", path: "a.txt", content: "b", mediaType: "text/csv" });
    const [entry] = await entriesOf(await user.write(typed.body.version, { "a.txt": "c" }));
    assert.equal(entry.mediaType, "text/csv");
  });

  it("applies none of them if one cannot be applied", async () => {
    const { chat, version } = await user.import({ "a.txt": "a", "b.txt": "b" });
    const write = { type: "write", path: "c.txt", content: "c" };
    const remove = (path: string) => ({ type: "delete", path });

    assertInvalid(await apply(version, write, remove("gone.txt")), /gone\.txt/);
    assertInvalid(await apply(version, write, { type: "move", from: "gone.txt", to: "d.txt" }), /gone\.txt/);
    assertInvalid(await apply(version, write, { type: "move", from: "a.txt", to: "b.txt" }), /b\.txt/);
    assertInvalid(await apply(version, write, { type: "move", from: "a.txt", to: "a.txt" }), /a\.txt/);
    assertInvalid(await apply(version, remove("a.txt"), remove("b.txt")), /empty|at least one/i);
    assert.deepEqual((await user.get(chatPath(chat))).versions, [version]);
  });

  it("refuses to touch a locked file, in later versions and forks too", async () => {
    const imported = (await user.import(PROJECT, { filePolicy: { locked: ["index.html"] } })).version;
    const edited = await user.write(imported, { "a.txt": "a" });
    const fork = await user.post(`${versionPath(edited)}/fork`);

    assert.deepEqual(lockedPaths(fork.entries), ["index.html"]);
    for (const version of [imported, edited, fork.version]) {
      assertInvalid(await apply(version, { type: "write", path: "./index.html", content: "" }), /locked/);
      assertInvalid(await apply(version, { type: "delete", path: "index.html" }), /locked/);
      assertInvalid(await apply(version, { type: "move", from: "index.html", to: "home.html" }), /locked/);
    }
  });

  it("locks all files, or those that an entry marks", async () => {
    const all = await user.import(PROJECT, { filePolicy: { locked: "all" } });
    assert.deepEqual(lockedPaths(await entriesOf(all.version)), Object.keys(PROJECT));

    const files = ["a", "b"].map((path) => ({ path, content: "", locked: path === "b" }));
    const marked = await user.post("/chats/imports", { source: { type: "files", files } });
    assert.deepEqual(lockedPaths(await entriesOf(marked.version)), ["b"]);
  });

  it("grows Postgres by at most the file plus 8 KB for a one-file change", async () => {
    const [FILE_BYTES, EDITS] = [2_000, 20];
    const paths = Array.from({ length: 1_000 }, (_, index) => `src/part-${index % 25}/file-${index}.ts`);
    let { version } = await user.import(Object.fromEntries(paths.map((path) => [path, noisyText(path, FILE_BYTES)])));
    await stack.stores.versionFlushed(version);
    const before = await stack.stores.bytes(version.chatId);

    for (const path of paths.slice(0, EDITS)) {
      version = await user.write(version, { [path]: noisyText(version.id, FILE_BYTES) });
    }
    await stack.stores.versionFlushed(version);
    const growth = ((await stack.stores.bytes(version.chatId)) - before) / EDITS;
    assert.ok(growth >= FILE_BYTES && growth <= FILE_BYTES + 8_000, `Each change took ${growth} bytes`);
  });
});

describe("restoring and forking", () => {
  it("restores an old version as the newest one", async () => {
    const first = (await user.import(PROJECT, { title: "Shop" })).version;
    await user.write(first, { "index.html": "broken" });
    const { version, entries } = await user.post(`${versionPath(first)}/restore`);

    assert.partialDeepStrictEqual(version, { number: 3, origin: "restored", parentVersionId: first.id, title: "Shop" });
    assert.deepEqual(each(entries, "checksum"), Object.values(checksums(PROJECT)));
    assert.deepEqual(await user.get(`${versionPath(version)}/changes`), { changes: [] });
  });

  it("forks into a new chat that then goes its own way", async () => {
    const source = await user.import(PROJECT, { title: "Shop", metadata: { team: 1 } });
    const { chat, version } = await user.post(`${versionPath(source.version)}/fork`);

    assert.partialDeepStrictEqual(chat, { title: "Shop fork", metadata: { team: 1 } });
    assert.partialDeepStrictEqual(version, { number: 1, origin: "forked", parentVersionId: source.version.id });
    assert.equal((await user.listChats())[0].id, chat.id);
    assert.deepEqual(await user.files(await user.write(version, { a: "a" })), { ...PROJECT, a: "a" });
    assert.deepEqual((await user.get(chatPath(source.chat))).versions, [source.version]);
  });

  it("takes a title and a summary for the new version", async () => {
    const base = versionPath((await user.import()).version);
    const named = { title: "Named", summary: "Why" };
    const changes = [{ type: "delete", path: "index.html" }];

    for (const route of ["changes", "restore", "fork"]) {
      assert.partialDeepStrictEqual((await user.post(`${base}/${route}`, { ...named, changes })).version, named);
    }
  });
});

describe("reading", () => {
  it("names a download after the version's title", async () => {
    for (const [title, name] of Object.entries({ "My Shop: v2!": "my-shop-v2", 日本語: "viby-project" })) {
      const { version } = await user.import(PROJECT, { title });
      const reply = await user.send("GET", `${versionPath(version)}/download`);

      assert.equal(reply.headers.get("content-type"), "application/zip");
      assert.equal(reply.headers.get("content-disposition"), `attachment; filename="${name}.zip"`);
      const alias = await user.send("GET", `/versions/${version.id}/download?chatId=${version.chatId}`);
      assert.deepEqual(alias.bytes, reply.bytes);
    }
  });

  it("serves a binary so that a browser never runs it on the API's origin", async () => {
    const page = utf8("<script>document.title = 'ran'</script>");
    const files = [{ type: "artifact", path: "page.html", mediaType: "text/html", base64: base64(page) }];
    const { version } = await user.post("/chats/imports", { source: { type: "files", files } });
    const [{ artifactId }] = await entriesOf(version);
    const { headers, bytes } = await user.send("GET", `${versionPath(version)}/artifacts/${artifactId}`);

    assert.deepEqual(bytes, page);
    assert.ok(headers.get("etag")?.endsWith(`"${sha256(page)}"`));
    assert.equal(headers.get("cache-control"), "private, no-store");
    assert.equal(headers.get("x-content-type-options"), "nosniff");
    assert.match(headers.get("content-security-policy") ?? "", /\bsandbox\s*(;|$)/);
  });

  it("serves a binary only through a version that holds it", async () => {
    const base = (await user.import()).version;
    const { artifactId } = (await entriesOf(base))[1];
    const { version } = (await apply(base, { type: "delete", path: "public/logo.png" })).body;
    assertMissing(await user.send("GET", `${versionPath(version)}/artifacts/${artifactId}`));
  });

  it("leaves out contents, or all entries, for a caller that prefers so", async () => {
    const path = versionPath((await user.import()).version);
    const bare = (await user.get(path)).entries.map(({ content: _, ...entry }: Json) => entry);
    const minimal = user.with({ prefer: "return=minimal" });

    assert.deepEqual((await minimal.get(path)).entries, bare);
    assert.deepEqual((await minimal.post(`${path}/restore`)).entries, bare);
    assert.deepEqual((await user.with({ prefer: "entries=none" }).post(`${path}/fork`)).entries, []);
  });

  it("serves a batch of blobs by hash, but only those that the chat holds", async () => {
    const { chat } = await user.import();
    await user.import({ "other.txt": "another chat's text" });
    const blobs = (...contents: Files[string][]) =>
      user.send("POST", `${chatPath(chat)}/blobs`, { checksums: contents.map(sha256) });
    const framed = (content: Uint8Array) =>
      Buffer.concat([Buffer.from(sha256(content) + content.length.toString(16).padStart(8, "0"), "hex"), content]);

    const wanted = [LOGO, utf8(PROJECT["index.html"])];
    assert.deepEqual(Buffer.from((await blobs(...wanted)).bytes), Buffer.concat(wanted.map(framed)));
    assertMissing(await blobs(LOGO, "another chat's text"));
  });
});
