import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { each, type Json } from "../support/contract.ts";
import { assertPartsClosed, milestones } from "../support/events.ts";
import { PROJECT } from "../support/files.ts";
import {
  call,
  calls,
  chunk,
  DONE,
  frames,
  HANG,
  lastRequest,
  script,
  stepsOf,
  tries,
  writeChunk,
  writes,
} from "../support/scripts.ts";
import { startStack } from "../support/stack.ts";
import { chatPath, generationPath } from "../support/user.ts";
import { collect, until } from "../support/wait.ts";

const OUTAGE_MS = 8_000;
const stack = await startStack();
const user = await stack.user();

// A restart takes seconds, so one crash interrupts all of these runs.
describe(`after kill -9 and ${OUTAGE_MS / 1000} seconds away`, () => {
  // Applying this edit twice would leave two marks.
  const edit = calls(call("edit_file", { path: "index.html", oldText: "Shop", newText: "Shop!" }));
  const halfAWrite = frames(writeChunk('{"path": "b.txt", "content": "half'), "hang");
  const thoughts = ["First I ponder, ", "then I écris 😀."];
  const thinking = thoughts.map((piece) => chunk({ reasoning_content: piece })).join("");
  const reasonedWrite = `${thinking}${writeChunk('{"path": "a", "content": "a"}')}${chunk({}, "tool_calls")}`;

  const scripts = {
    edits: script(edit, writes({ "a.txt": "a" }), tries(halfAWrite, writes({ "b.txt": "whole" })), DONE),
    unwatched: script(writes({ a: "a" }), tries(HANG, DONE)),
    reasons: script(frames(`${reasonedWrite}data: [DONE]\n\n`, "end"), tries(HANG, DONE)),
    followed: script(writes({ a: "a" }), tries(HANG, DONE)),
    cancelled: script(HANG),
  };
  const runs: Record<string, Json> = {};
  let seenBefore: Json[];
  let followed: Promise<Json[]>;
  let acknowledged: Json;

  before(async () => {
    const { chat } = await user.import();
    for (const [name, run] of Object.entries(scripts)) {
      runs[name] = await user.start(run, name === "edits" ? chat : undefined);
    }
    followed = collect(user.client().generations.stream(runs.followed.id));
    const stream = await user.subscribe(runs.edits);
    await stream.event("part.delta", ({ delta }) => delta === "half");
    seenBefore = stream.events;
    for (const name of ["unwatched", "reasons", "followed", "cancelled"]) {
      await (await user.subscribe(runs[name])).event("output.delta");
    }
    await user.post(`${generationPath(runs.cancelled)}/cancel`);
    acknowledged = await user.write((await user.import()).version, { "last.txt": "acknowledged" });

    await stack.crash(() => sleep(OUTAGE_MS));
  });

  it("a run goes on though nobody asks for it", async () => {
    await until("the model is called again", () => scripts.unwatched.requests.length === 3);
    assert.deepEqual(await user.files((await user.finish(runs.unwatched)).version), { a: "a" });
  });

  it("the same attempt repeats no finished step, and doubles no edit or version", async () => {
    const { attempts, toolCalls, version } = await user.finish(runs.edits);

    assert.deepEqual(stepsOf(scripts.edits), [0, 1, 2, 2, 3]);
    assert.equal(attempts.length, 1);
    assert.equal(each(toolCalls, "status").filter((status) => status === "succeeded").length, 3);
    assert.ok(!each(toolCalls, "status").includes("pending"));
    const edited = { "index.html": PROJECT["index.html"].replace("Shop", "Shop!"), "a.txt": "a", "b.txt": "whole" };
    assert.deepEqual(await user.files(version), { ...PROJECT, ...edited });
    assert.deepEqual(each((await user.get(chatPath({ id: version.chatId }))).versions, "number"), [2, 1]);
  });

  it("every event that was sent is still there, and the cut parts are closed", async () => {
    const { events } = await user.finish(runs.edits);

    assert.deepEqual(events.slice(0, seenBefore.length), seenBefore);
    assertPartsClosed(events);
    assert.deepEqual(
      milestones(events).filter((type) => type !== "attempt.retrying"),
      ["generation.created", "attempt.queued", "attempt.started", "attempt.succeeded", "generation.succeeded"],
    );
  });

  it("the model gets its reasoning back intact, and no caller sees it", async () => {
    const details = await user.finish(runs.reasons);
    const assistant = lastRequest(scripts.reasons).messages.find(({ role }) => role === "assistant");

    assert.deepEqual(stepsOf(scripts.reasons), [0, 1, 1]);
    assert.equal(assistant?.reasoning_content, thoughts.join(""));
    assert.doesNotMatch(JSON.stringify([details, await user.get(`/chats/${runs.reasons.chatId}`)]), /ponder/);
  });

  it("the client resumes its stream with no gap or repeat", async () => {
    assert.deepEqual(await followed, (await user.finish(runs.followed)).events);
  });

  it("a cancelled run stays cancelled", async () => {
    await user.finish(runs.cancelled, "cancelled");
    assert.equal(scripts.cancelled.requests.length, 1);
  });

  it("the last acknowledged write is kept, and reaches Postgres unasked", async () => {
    await stack.stores.versionFlushed(acknowledged);
    assert.deepEqual(await user.files(acknowledged), { ...PROJECT, "last.txt": "acknowledged" });
  });
});
