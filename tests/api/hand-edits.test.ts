// Generations whose chat moves on while they run.
import assert from "node:assert/strict";
import { it } from "node:test";
import { each } from "../support/contract.ts";
import { assertPartsClosed } from "../support/events.ts";
import { lines } from "../support/files.ts";
import { call, calls, DONE, type Script, say, script, stepsOf, type Turn, writes } from "../support/scripts.ts";
import { startStack } from "../support/stack.ts";
import { chatPath } from "../support/user.ts";
import { until } from "../support/wait.ts";

const stack = await startStack();
const user = await stack.user();

const FILES = { "a.txt": lines(), "b.txt": "b\n" };
const write = (path: string, content: string) => ({ type: "write", path, content });

/** The last message of the model's request at a step. */
const toldAt = (run: Script, step: number) => JSON.stringify(run.requests[step]?.messages.at(-1));

/** Starts a run that takes its first turn, and then holds back its "Done." until it is released. */
async function pause(chat: object, first: Turn, ...later: Turn[]) {
  const gate = Promise.withResolvers<void>();
  const run = script(first, say(gate.promise, "Done."), ...later);
  const generation = await user.start(run, chat);
  await until("the first step is done", () => stepsOf(run).includes(1));
  return {
    run,
    finish() {
      gate.resolve();
      return user.finish(generation);
    },
  };
}

/** Commits a change between the model's first turn and its "Done.". */
async function editDuring(change: object, first: Turn, ...later: Turn[]) {
  const { chat, version: base } = await user.import(FILES);
  const { run, finish } = await pause(chat, first, ...later);
  const edited = await user.post(`${chatPath(chat)}/commits`, { baseVersionId: base.id, changes: [change] });
  const { version, events } = await finish();

  assertPartsClosed(events);
  assert.deepEqual([version.number, version.parentVersionId], [3, edited.version.id]);
  return { run, files: await user.files(version) };
}

it("merges an edit to other lines, with no further model request", async () => {
  const { run, files } = await editDuring(
    write("a.txt", lines({ 8: "person" })),
    writes({ "a.txt": lines({ 2: "model" }) }),
  );

  assert.deepEqual(files, { ...FILES, "a.txt": lines({ 2: "model", 8: "person" }) });
  assert.deepEqual(stepsOf(run), [0, 1]);
});

it("shows the model both texts of a clash, and does not let it finish with markers", async () => {
  const { run, files } = await editDuring(
    write("a.txt", lines({ 2: "person" })),
    writes({ "a.txt": lines({ 2: "model" }) }),
    calls(call("read_file", { path: "a.txt" })),
    DONE,
    writes({ "a.txt": lines({ 2: "person and model" }) }),
    DONE,
  );

  assert.match(toldAt(run, 2), /a\.txt.*conflict markers/);
  assert.match(toldAt(run, 3), /<{7}.*model.*={7}.*person.*>{7}/);
  assert.match(toldAt(run, 4), /markers remain.*a\.txt/);
  assert.deepEqual(files, { ...FILES, "a.txt": lines({ 2: "person and model" }) });
});

it("keeps a file that the person edited and the model deleted, and tells the model", async () => {
  const first = calls(call("delete_file", { path: "b.txt" }), call("write_file", { path: "c.txt", content: "c" }));
  const { run, files } = await editDuring(write("b.txt", "person\n"), first, DONE);

  assert.match(toldAt(run, 2), /b\.txt.*kept/);
  assert.deepEqual(files, { ...FILES, "b.txt": "person\n", "c.txt": "c" });
});

it("puts two generations that overlap one after the other", async () => {
  const { chat } = await user.import(FILES);
  const slow = await pause(chat, writes({ "a.txt": lines({ 2: "slow" }) }));
  const quick = await user.generate(script(writes({ "a.txt": lines({ 8: "quick" }) }), DONE), chat);
  const { version } = await slow.finish();

  assert.equal(version.parentVersionId, quick.version.id);
  assert.equal((await user.files(version))["a.txt"], lines({ 2: "slow", 8: "quick" }));
});

it("still branches when it began on an older version", async () => {
  const { chat, version: old } = await user.import(FILES);
  await user.write(old, { "b.txt": "newer" });
  const { prompt } = script(writes({ "c.txt": "c" }), DONE);
  await user.finish((await user.post(`${chatPath(chat)}/versions/${old.id}/messages`, { prompt })).generation);

  assert.deepEqual(each(await user.versions(chat), "parentVersionId"), [old.id, old.id, null]);
  assert.deepEqual(await user.latestFiles(chat), { ...FILES, "c.txt": "c" });
});
