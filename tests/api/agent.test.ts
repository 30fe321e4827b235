import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { each, type Json } from "../support/contract.ts";
import { assertPartsClosed, dataOf } from "../support/events.ts";
import { checksums, LOGO, noisyText, PROJECT } from "../support/files.ts";
import {
  call,
  calls,
  chunk,
  DONE,
  frames,
  HANG,
  lastRequest,
  refuse,
  resultsOf,
  type Script,
  script,
  stepsOf,
  tokens,
  tries,
  writeChunk,
  writes,
} from "../support/scripts.ts";
import { startStack } from "../support/stack.ts";
import { chatPath, generationPath, versionPath } from "../support/user.ts";
import { until } from "../support/wait.ts";

const agent = { maxSteps: 5, maxTokens: 10_000, maxOutputTokens: 1_000, maxRetries: 2, stallTimeoutMs: 4_000 };
const stack = await startStack({ options: { agent, limits: { activeGenerations: 100 } } });
const user = await stack.user();

/** Arguments that end inside the content string. */
const CUT_WRITE = '{"path": "index.html", "content": "<h1>Half a pa';

const fail = async (run: Script, chat?: Json) => user.finish(await user.start(run, chat), "failed");

describe("the workspace tools", () => {
  it("list, read and search the project as it is staged", async () => {
    const { chat } = await user.import();
    const run = script(
      writes({ "src/lines.txt": "alpha\nbeta\ngamma\ndelta\n" }),
      calls(
        call("list_files", { prefix: "src" }),
        call("read_file", { path: "src/lines.txt", startLine: 2, endLine: 3 }),
        call("search", { query: "GAMMA" }),
      ),
      DONE,
    );
    const { toolCalls, events } = await user.generate(run, chat);

    const [, listed = "", read = "", found = ""] = resultsOf(run);
    assert.deepEqual(listed.match(/[\w/]+\.(ts|txt|html|png)/g), ["src/lines.txt", "src/main.ts"]);
    assert.deepEqual(read.match(/alpha|beta|gamma|delta/g), ["beta", "gamma"]);
    assert.match(found, /src\/lines\.txt.*3.*gamma/s);
    assert.deepEqual(each(toolCalls, "effect"), ["write", "read", "read", "read"]);
    assert.partialDeepStrictEqual(each(dataOf(events, "part.completed"), "part"), [
      { type: "file-read", data: { path: "src/lines.txt" } },
      { type: "search", data: { query: "GAMMA", matches: 1 } },
    ]);
  });

  it("edit, move and delete files", async () => {
    const { chat } = await user.import();
    const turn = calls(
      call("edit_file", { path: "src/main.ts", oldText: "hello", newText: "goodbye" }),
      call("move_file", { from: "public/logo.png", to: "logo.png" }),
      call("delete_file", { path: "index.html" }),
    );
    const { version } = await user.generate(script(turn, DONE), chat);

    const content = 'export const greeting = "goodbye";\n';
    assert.deepEqual(await user.files(version), { "logo.png": LOGO, "src/main.ts": content });
    const { changes } = await user.get(`${versionPath(version)}/changes`);
    assert.deepEqual(each(changes, "type").sort(), ["delete", "move", "write"]);
  });

  for (const [fault, badCall, advice] of [
    ["arguments that are not JSON", call("write_file", '{"path": "a.txt", content: oops}'), /JSON/],
    ["a missing argument", call("write_file", { path: "a.txt" }), /content/],
    ["an unknown tool", call("format_disk", {}), /format_disk/],
    ["a path outside the project", call("write_file", { path: "../a.txt", content: "" }), /\.\.\/a\.txt/],
    ["a locked file", call("write_file", { path: "index.html", content: "" }), /locked/],
    ["a NUL in a file", call("write_file", { path: "a.txt", content: "a\0b" }), /NUL/],
  ] as const) {
    it(`tell the model about ${fault}, and record the failure`, async () => {
      const { chat } = await user.import(PROJECT, { filePolicy: { locked: ["index.html"] } });
      const run = script(calls(badCall), writes({ "b.txt": "b" }), DONE);
      const { toolCalls, events, version } = await user.generate(run, chat);

      assert.match(resultsOf(run)[0] ?? "", advice);
      assert.deepEqual(each(toolCalls, "status"), ["failed", "succeeded"]);
      assert.match(toolCalls[0].error, advice);
      assertPartsClosed(events);
      assert.deepEqual(await user.files(version), { ...PROJECT, "b.txt": "b" });
      await stack.stores.eventsFlushed(events);
    });
  }

  it("write a 3 MB file that reads back whole, and the chat stays usable", async () => {
    const files = { "data.txt": `${noisyText("data", 3_000_000)}\nthe last line\n` };
    const usage = tokens(1, 1);
    const first = await user.generate(script({ ...writes(files), chunkSize: 100_000, usage }, { ...DONE, usage }));
    assert.deepEqual(checksums(await user.files(first.version)), checksums(files));

    const followUp = script(calls(call("search", { query: "the last line" })), writes({ a: "a" }), DONE);
    const second = await user.generate(followUp, { id: first.version.chatId });
    assert.match(resultsOf(followUp)[0] ?? "", /data\.txt/);
    assert.deepEqual(checksums(await user.download(second.version)), checksums({ ...files, a: "a" }));
    await stack.stores.eventsFlushed(first.events);
    await stack.stores.eventsFlushed(second.events);
  });
});

describe("a write that the output limit cut short", { concurrency: true }, () => {
  for (const finishReason of ["length", "stop", "tool_calls"]) {
    it(`is not saved when the finish reason is ${finishReason}`, async () => {
      const { chat } = await user.import();
      const cut = frames(`${writeChunk(CUT_WRITE)}${chunk({}, finishReason)}data: [DONE]\n\n`, "end");
      const run = script(cut, writes({ a: "a" }), DONE);
      const { version, events } = await user.generate(run, chat);

      assert.deepEqual(await user.files(version), { ...PROJECT, a: "a" });
      assert.match(resultsOf(run)[0] ?? "", /smaller/);
      assertPartsClosed(events);
    });
  }

  it("fails the run if the model keeps sending it", async () => {
    const { chat, version } = await user.import();
    const run = script({ ...calls(call("write_file", CUT_WRITE)), finishReason: "length" });
    await fail(run, chat);

    assert.ok(run.requests.length <= agent.maxSteps);
    assert.deepEqual((await user.get(chatPath(chat))).versions, [version]);
  });
});

describe("a model that falters", { concurrency: true }, () => {
  const halfAStep = chunk({ content: "Half a sen" }) + writeChunk(CUT_WRITE);

  for (const [fault, turn] of Object.entries({
    "a 429": refuse(429, "Slow down"),
    "a 500": refuse(500, "Oops"),
    "a cut socket": frames(halfAStep, "destroy"),
    "a stream that ends with no finish reason": frames(halfAStep, "end"),
    "an error inside the stream": frames(`${halfAStep}data: {"error": {"message": "Overloaded"}}\n\n`, "end"),
    "a stalled stream": frames(halfAStep, "hang"),
  })) {
    it(`has the step tried again after ${fault}, with earlier edits kept`, async () => {
      const run = script(writes({ first: "1" }), tries(turn, writes({ second: "2" })), DONE);
      const { attempts, events, version } = await user.generate(run);

      assert.deepEqual(stepsOf(run), [0, 1, 1, 2]);
      assert.deepEqual(run.requests[2]?.messages, run.requests[1]?.messages);
      assert.deepEqual(await user.files(version), { first: "1", second: "2" });
      assert.deepEqual([attempts.length, each(dataOf(events, "attempt.retrying"), "retry")], [1, [1]]);
      assertPartsClosed(events);
      assert.doesNotMatch(JSON.stringify(await user.get(`/chats/${version.chatId}/messages`)), /Half a/);
    });
  }

  it("announces the wait that Retry-After asks for, and can be cancelled in it", async () => {
    const run = script(refuse(429, "Slow down", { "retry-after": "30" }));
    const generation = await user.start(run);
    const { data } = await (await user.subscribe(generation)).event("attempt.retrying");

    assert.equal(data.delayMs, 30_000);
    await user.post(`${generationPath(generation)}/cancel`);
    await user.finish(generation, "cancelled");
    assert.equal(run.requests.length, 1);
  });

  it("fails the run with its own message once the retries are spent", async () => {
    const run = script(refuse(503, "Out of capacity"));
    assert.match((await fail(run)).generation.error, /Out of capacity/);
    assert.equal(run.requests.length, 1 + agent.maxRetries);
  });

  it("is not asked again after it refuses the key, and the key is not repeated", async () => {
    const run = script(refuse(401, "Incorrect API key: scripted-key"));
    const details = await fail(run);

    assert.equal(run.requests.length, 1);
    assert.doesNotMatch(JSON.stringify(details), /scripted-key/);
  });
});

describe("the transcript after a cancel", { concurrency: true }, () => {
  /** Vendors refuse a request unless each call is followed by exactly one result. */
  function assertPaired(messages: Json[]): void {
    let open: string[] = [];
    for (const message of messages) {
      if (message.role === "tool") assert.equal(message.tool_call_id, open.shift());
      else {
        assert.deepEqual(open, []);
        open = each(message.tool_calls ?? [], "id");
      }
    }
    assert.deepEqual(open, []);
  }

  for (const [moment, turn, sign] of [
    ["between steps", HANG, "output.delta"],
    ["in the middle of a call's arguments", frames(writeChunk(CUT_WRITE), "hang"), "part.delta"],
  ] as const) {
    it(`pairs each call with one result when cancelled ${moment}`, async () => {
      const chat = await user.createChat();
      const run = script(writes({ a: "", b: "" }), tries(turn, DONE));
      const generation = await user.start(run, chat);
      await (await user.subscribe(generation)).event(sign, ({ delta }) => delta !== "");
      await user.post(`${generationPath(generation)}/cancel`);

      const next = script(DONE);
      await user.generate(next, chat);
      assertPaired(lastRequest(next).messages);

      await user.post(`${generationPath(generation)}/resume`);
      const { version, toolCalls } = await user.finish(generation);
      assertPaired(lastRequest(run).messages);
      assert.deepEqual(await user.files(version), { a: "", b: "" });
      assert.ok(!each(toolCalls, "status").includes("pending"));
    });
  }
});

describe("a run that meets a limit", () => {
  it("fails by name at the step limit, and resume goes on from the staged files", async () => {
    const names = Array.from({ length: agent.maxSteps + 2 }, (_, index) => `file-${index}`);
    const run = script(...names.map((name) => writes({ [name]: name })), DONE);
    const { generation, version: none } = await fail(run);
    assert.match(generation.error, /maxSteps/);
    assert.deepEqual([none, run.requests.length], [null, agent.maxSteps]);

    await user.post(`${generationPath(generation)}/resume`);
    const { version } = await user.finish(generation);
    assert.deepEqual(Object.keys(await user.files(version)), names);
    assert.deepEqual(stepsOf(run), [...names.keys(), names.length]);
  });

  it("fails by name at the token limit", async () => {
    const run = script({ ...writes({ a: "a" }), usage: tokens(5_000, 1_000) });
    const { generation } = await fail(run);

    assert.match(generation.error, /maxTokens/);
    assert.deepEqual([generation.totalTokens, run.requests.length], [12_000, 2]);
  });

  it("fails by name at the time limit, and aborts the model call", async () => {
    await stack.redeploy({ options: { agent: { maxDurationMs: 1_000 } } });
    const run = script(HANG);
    const { generation, events } = await fail(run);

    assert.match(generation.error, /maxDurationMs/);
    assertPartsClosed(events);
    await until("the model call is aborted", () => lastRequest(run).signal.aborted);
  });
});
