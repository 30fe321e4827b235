// Whichever process is killed, the next `npm start` has all the data and finishes what was running.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startScriptedModel } from "viby-edge/testing";
import { DONE, HANG, respond, script, stepsOf, tries, writes } from "../support/scripts.ts";
import { until } from "../support/wait.ts";
import { App, usingModel } from "./app.ts";

const model = await startScriptedModel({ respond });
const app = await App.create(usingModel(model));
after(() => Promise.all([app[Symbol.asyncDispose](), model.close()]));
await app.start();
const viby = await app.client();

function kill(pattern: RegExp): void {
  const victims = app.processes().filter(({ command }) => pattern.test(command));
  assert.notEqual(victims.length, 0);
  for (const { pid } of victims) process.kill(pid, "SIGKILL");
}

const KILLS = {
  "the whole process group": () => app.signal("group", "SIGKILL"),
  "only npm": () => app.signal("npm", "SIGKILL"),
  "only the start script": () => kill(/run\.js start/),
  "only workerd": () => kill(/workerd serve/),
  "everything but workerd": () => kill(/run\.js start|worker-host/),
};

const chatIds: string[] = [];

for (const [victim, crash] of Object.entries(KILLS)) {
  test(`kill -9 of ${victim}`, async () => {
    const run = script(writes({ "a.txt": victim }), tries(HANG, DONE));
    const { chat, generation } = await viby.chats.create({ prompt: run.prompt });
    chatIds.push(chat.id);
    await until("the second step is under way", () => run.requests.length === 2);

    crash();
    await app.start();

    // Nobody asks after the generation until it has gone on by itself.
    await until("the step is tried again", () => run.requests.length === 3);
    const { version } = await viby.generations.wait(generation.id);
    assert.deepEqual(stepsOf(run), [0, 1, 1]);
    const { entries } = await viby.chats.versions.get(chat.id, version.id);
    assert.deepEqual(
      entries.map(({ path, content }) => [path, content]),
      [["a.txt", victim]],
    );
    assert.deepEqual((await viby.chats.list()).chats.map(({ id }) => id).sort(), chatIds.toSorted());
  });
}
