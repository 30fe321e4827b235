import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { describe, it } from "node:test";
import { zipSync } from "fflate";
import { assertInvalid, assertRefused, each, type Json, type Reply } from "../support/contract.ts";
import { spokenText } from "../support/events.ts";
import { base64, filesSource, noise, utf8 } from "../support/files.ts";
import { call, calls, DONE, refuse, say, script, scriptFor, tokens } from "../support/scripts.ts";
import { startStack } from "../support/stack.ts";
import { chatPath, generationPath, versionPath } from "../support/user.ts";

const stack = await startStack();

// A panic would end the isolate, and with it this stream, which stays open until the last test.
const bystander = await stack.user();
const lastTest = Promise.withResolvers<void>();
const stream = await bystander.subscribe(await bystander.start(script(say("Still", lastTest.promise, " here"))));

const user = await stack.user();
const { chat, version } = await user.import();
const { generation, events } = await user.generate(script(DONE), chat);
await stack.stores.eventsFlushed(events);
const holdings = async () => [await user.listChats(), await user.get(chatPath(chat))];
const untouched = await holdings();

const CHAT = chatPath(chat);
const VERSION = versionPath(version);
const GENERATION = generationPath(generation);

/** Tests that each request gets a 400 whose message matches, and stores nothing. */
function refuses(send: (input: Json) => Promise<Reply>, cases: [what: string, input: unknown, cause: RegExp][]) {
  for (const [what, input, cause] of cases) {
    it(`refuses ${what}`, async () => {
      assertInvalid(await send(input), cause);
      assert.deepEqual(await holdings(), untouched);
    });
  }
}

const post = (path: string) => (body: unknown) => user.send("POST", path, body);
const nested = (depth: number) => `${'{"a":'.repeat(depth)}1${"}".repeat(depth)}`;

describe("a body", () => {
  const withBody = ["/chats", "/chats/imports", `${CHAT}/messages`, `${VERSION}/changes`, `${VERSION}/fork`];

  it("must be one JSON object, on every route that takes one", async () => {
    const bodies = ["{", '{"title": "a"} x', "[]", '["a"]', "null", '"a"', Uint8Array.of(0x7b, 0x22, 0xff, 0x22, 0x7d)];
    for (const path of [...withBody, `${CHAT}/blobs`, `${GENERATION}/cancel`, "/chats/purge"]) {
      for (const body of bodies) assertInvalid(await post(path)(body), /JSON/);
    }
    assert.deepEqual(await holdings(), untouched);
  });

  it("stores nothing when the upload breaks off", async () => {
    async function* brokenOff() {
      yield utf8('{"title": "Half');
      throw new Error("The network went away");
    }
    await assert.rejects(user.fetch("POST", "/chats", Readable.toWeb(Readable.from(brokenOff()))));
    assert.deepEqual(await holdings(), untouched);
  });

  it("may not pass its route's limit, whether or not it declares its length", async () => {
    const padded = (bytes: number) => `${" ".repeat(bytes - 1)}{}`;
    const assertTooLarge = (reply: Reply) => assertRefused(reply, 413, "body_too_large");

    assertTooLarge(await post("/chats")(padded(10_485_760)));
    assertTooLarge(await post("/chats")(new Blob([padded(10_485_760)]).stream()));
    assertTooLarge(await post(`${VERSION}/changes`)(padded(33_554_432)));
    const zipper = user.with({ "content-type": "application/zip" });
    assertTooLarge(await zipper.send("POST", "/chats/imports", new Uint8Array(50_000_001)));
    assert.deepEqual(await holdings(), untouched);
  });
});

describe("JSON nested deep enough to overflow a stack", () => {
  const deep = nested(200_000);

  it("is skipped in a field that the API does not know", async () => {
    const sender = await stack.user();
    const path = `${versionPath((await sender.import()).version)}/changes`;
    await sender.post(
      path,
      `{"changes": [{"extra": ${deep}, "type": "delete", "path": "index.html"}], "extra": ${deep}}`,
    );
    await sender.post(
      "/chats/imports",
      `{"source": {"extra": ${deep}, "type": "files", "files": [{"path": "a", "content": ""}]}}`,
    );
    assert.equal((await sender.listChats()).length, 2);
  });

  it("fails only the tool call that holds it", async () => {
    const sender = await stack.user();
    const usage = tokens(1, 1);
    const turn = { ...calls(call("search", deep), call("search", nested(125))), usage };
    const { toolCalls, events } = await sender.generate(script(turn, { ...DONE, usage }));

    assert.deepEqual(each(toolCalls, "status"), ["failed", "failed"]);
    await stack.stores.eventsFlushed(events);
  });
});

describe("a new chat", () => {
  refuses(post("/chats"), [
    ["a blank title", { title: " \n" }, /title/],
    ["a title that is not a string", { title: 7 }, /title/],
    ["a null title", { title: null }, /title/],
    ["a title of over 200 UTF-16 units", { title: `${"😀".repeat(100)}a` }, /title/],
    ["metadata that is not an object", { metadata: [] }, /metadata/],
    ["metadata that is too large", { metadata: { a: "a".repeat(64_000) } }, /metadata/],
    ["metadata that is too deep", `{"metadata": ${nested(22)}}`, /metadata/],
    ["metadata that is far too deep", `{"metadata": ${nested(10_000)}}`, /deep|nest|recursion/i],
    ["a metadata key that could pollute a prototype", '{"metadata": {"a": {"__proto__": {}}}}', /__proto__/],
    ["a number out of range", '{"metadata": {"a": 1e999}}', /number/],
    ["a blank prompt", { prompt: "" }, /prompt/],
    ["an overlong prompt", { prompt: "a".repeat(100_001) }, /prompt/],
    ["an unknown model", { prompt: "Hi", model: "unknown" }, /model/],
    ["an unknown mode", { prompt: "Hi", mode: "dream" }, /mode/],
    ["a skill from the server's disk", { prompt: "Hi", skills: { a: [{ source: "file", path: "a" }] } }, /skills/],
  ]);
});

describe("a change to a chat", () => {
  refuses((body) => user.send("PATCH", CHAT, body), [["an update of nothing", {}, /title.*metadata/]]);
  refuses(
    (retentionMs) => user.send("DELETE", CHAT, { retentionMs }),
    [-1, 1.5, "1", 315_360_000_001].map((value) => [`a retention of ${JSON.stringify(value)}`, value, /retentionMs/]),
  );
  refuses(post(`${CHAT}/messages`), [["a message with no prompt", {}, /prompt/]]);
  refuses(post(`${CHAT}/blobs`), [["a checksum that is not one", { checksums: ["é".repeat(32)] }, /checksum/]]);
  refuses(post("/chats/purge"), [["a purge limit of 0", { limit: 0 }, /limit/]]);
  refuses(post(`${GENERATION}/cancel`), [["an overlong reason", { reason: "a".repeat(2_001) }, /reason/]]);
});

describe("a change set", () => {
  const write = (path: string, content = "") => [{ type: "write", path, content }];
  const badPaths = ["", ".", "/etc/hosts", "../a", "a/../../b", "..\\a", "a\0b"];

  refuses(
    (changes) => post(`${VERSION}/changes`)({ changes }),
    [
      ["no changes", [], /changes/],
      ["an unknown kind of change", [{ type: "chmod", path: "a" }], /chmod|type/],
      ["a write with no content", [{ type: "write", path: "a" }], /content/],
      ["NUL in a file", write("a", "a\0b"), /NUL/],
      ["a file over 25 MB", write("a", "a".repeat(25_000_001)), /25/],
      ["a file inside a file", write("index.html/a"), /index\.html/],
      ["a file in the place of a folder", write("src"), /src/],
      ["an overlong path", write("a".repeat(501)), /path/],
      ...badPaths.map((path): [string, unknown, RegExp] => [`the path ${JSON.stringify(path)}`, write(path), /path/i]),
    ],
  );
});

describe("an import", () => {
  const files = (...entries: object[]) => ({ source: { type: "files", files: entries } });
  const archive = (bytes: Uint8Array) => ({ source: { type: "zip", base64: base64(bytes) } });
  const sound = zipSync({ "a.bin": noise("a", 1_000) }, { level: 0 });
  const tooMany = Object.fromEntries(Array.from({ length: 10_001 }, (_, index) => [`${index}.txt`, ""]));

  refuses(post("/chats/imports"), [
    ["no source", {}, /source/],
    ["an unknown kind of source", { source: { type: "ftp" } }, /ftp|type/],
    ["no files", files(), /file/],
    ["too many files", { source: filesSource(tooMany) }, /10,?000/],
    ["one path twice", files({ path: "a.txt", content: "" }, { path: "./a.txt", content: "" }), /a\.txt/],
    ["a path outside the project", files({ path: "../a", content: "" }), /\.\.\/a/],
    ["bad base64", files({ path: "a.png", base64: "a b!" }), /base64/],
    ["a media type with a line break", files({ path: "a", base64: "AA==", mediaType: "a/b\r\nx: y" }), /media ?type/i],
    ["a lock on a missing file", { ...files({ path: "a", content: "" }), filePolicy: { locked: ["gone"] } }, /gone/],
    ["bytes that are not a ZIP", archive(noise("junk", 500)), /ZIP|archive/i],
    ["a ZIP that is cut short", archive(sound.slice(0, -30)), /ZIP|archive/i],
    ["a ZIP with a damaged file", archive(sound.with(500, ~(sound[500] ?? 0))), /a\.bin|ZIP|archive/i],
    ["a ZIP entry outside the project", archive(zipSync({ "../a": noise("a", 1) })), /\.\.\/a/],
    ["a ZIP that expands past the limit", archive(zipSync({ a: new Uint8Array(25_000_001) }, { level: 1 })), /25/],
  ]);
});

describe("a query", () => {
  const lists = ["/chats", `${CHAT}/messages`, `${CHAT}/versions`, `${GENERATION}/events/page`];

  it("refuses a limit out of range or not in digits, on every list", async () => {
    for (const list of lists) {
      for (const limit of ["0", "501", "-1", "1.5", "ten", "9".repeat(30)]) {
        assertInvalid(await user.send("GET", `${list}?limit=${limit}`), /limit/);
      }
    }
  });

  it("refuses a cursor that it did not give, on every list", async () => {
    for (const list of lists) {
      for (const cursor of ["nonsense", "-1", "%00", "%F0%9F%98%80", "e30", "A".repeat(3_000)]) {
        assertInvalid(await user.send("GET", `${list}?after=${cursor}`), /cursor|after/i);
      }
    }
    for (const cursor of ["abc", "-1", "1.5"]) {
      const reply = await user.with({ "last-event-id": cursor }).send("GET", `${GENERATION}/events`);
      assertInvalid(reply, /Last-Event-ID|cursor/i);
    }
  });

  it("refuses one list's cursor on another list", async () => {
    const { nextCursor } = await user.get(`${CHAT}/messages?limit=1`);
    for (const list of ["/chats", `${CHAT}/versions`]) {
      assertInvalid(await user.send("GET", `${list}?after=${nextCursor}`), /cursor|after/i);
    }
  });

  refuses(
    (path) => user.send("GET", path),
    [
      ["a filter that is not JSON", "/chats?metadata={", /metadata/],
      ["a filter that is not an object", "/chats?metadata=[]", /metadata/],
      ["a download with no chat", `/versions/${version.id}/download`, /chatId/],
      ["a path that is not percent-encoded UTF-8", "/chats/%E0%A4%A", /encod/i],
    ],
  );
});

describe("text that Postgres cannot store", () => {
  for (const [what, odd] of Object.entries({ NUL: "a\0b", "a lone surrogate": "a\ud800b" })) {
    it(`is refused or kept exactly when a caller sends ${what}`, async () => {
      const sender = await stack.user();
      const prompt = scriptFor(odd, DONE).prompt;
      const kept: Json[] = [];

      for (const input of [{ title: odd }, { metadata: { value: odd } }, { metadata: { [odd]: 1 } }, { prompt }]) {
        const reply = await sender.send("POST", "/chats", input);
        if (reply.status !== 201) {
          assertInvalid(reply, /NUL|surrogate|escape|unicode/i);
          continue;
        }
        const done = reply.body.generation && (await sender.finish(reply.body.generation));
        if (done) await stack.stores.eventsFlushed(done.events);
        assert.partialDeepStrictEqual(done?.generation ?? (await sender.listChats())[0], input);
        kept.unshift(reply.body.chat.id);
      }
      assert.deepEqual(each(await sender.listChats(), "id"), kept);

      const filtered = await sender.send("GET", `/chats?metadata=${encodeURIComponent(JSON.stringify({ odd }))}`);
      if (filtered.status !== 200) assertInvalid(filtered, /metadata/);
    });

    it(`does not block the outbox when the model sends ${what}`, async () => {
      const sender = await stack.user();
      const oddCalls = calls(
        { name: odd, id: odd, arguments: { [odd]: odd } },
        call("search", { query: odd }),
        call("write_file", { path: odd, content: odd }),
        call("write_file", { path: "a", content: "a" }),
      );
      const done = await sender.generate(script({ ...oddCalls, text: odd }, { text: odd }));
      const failed = await sender.finish(await sender.start(script(refuse(400, odd))), "failed");

      await stack.stores.versionFlushed(done.version);
      for (const { events } of [done, failed]) await stack.stores.eventsFlushed(events);
    });
  }
});

describe("after all of that", () => {
  it("a stream that was open throughout goes on", async () => {
    lastTest.resolve();
    assert.equal(spokenText(await stream.end()), "Still here");
    assert.doesNotMatch(stack.logs(), /panicked|RuntimeError/);
  });
});
