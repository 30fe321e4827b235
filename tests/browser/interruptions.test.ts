// The page while a generation is under way. The scripted model holds still until each test lets it go on.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { type ScriptedReply, startScriptedModel } from "viby-edge/testing";
import { usingModel } from "../smoke/app.ts";
import {
  chunk,
  DONE,
  HANG,
  refuse,
  respond,
  say,
  script,
  stepsOf,
  tries,
  writeChunk,
  writes,
} from "../support/scripts.ts";
import { until } from "../support/wait.ts";
import { startExample } from "./example.ts";

const model = await startScriptedModel({ respond });
after(() => model.close());
const { app, open } = await startExample(usingModel(model));

/** Says a sentence, then writes `poem.txt`, pausing in the middle of the file. */
function writePoem(pause: Promise<void>): ScriptedReply {
  return {
    async raw(response) {
      response.writeHead(200, { "content-type": "text/event-stream" });
      response.write(
        chunk({ content: "Here is a poem." }) + writeChunk('{"path":"poem.txt","content":"Roses are red, '),
      );
      await pause;
      const rest = { index: 0, function: { arguments: 'violets are blue."}' } };
      response.end(`${chunk({ tool_calls: [rest] }, "tool_calls")}data: [DONE]\n\n`);
    },
  };
}

test("text and a half-written file show at once, and again after a reload", async (t) => {
  const pause = Promise.withResolvers<void>();
  const run = script(writePoem(pause.promise), DONE);
  const ui = await open(t);
  await ui.send(run.prompt);

  const showsFirstHalf = async () => {
    await ui.conversation.getByText("Here is a poem.", { exact: true }).waitFor();
    await ui.viewer.getByText("Roses are red,", { exact: true }).waitFor();
  };
  await showsFirstHalf();
  await ui.page.reload();
  await showsFirstHalf();

  pause.resolve();
  await ui.showsVersion(1);
  await ui.viewer.getByText("Roses are red, violets are blue.", { exact: true }).waitFor();
  assert.deepEqual(stepsOf(run), [0, 1]);
});

test("the page waits out an offline spell in which the server restarts", async (t) => {
  const run = script(tries(HANG, { text: "Back again.", ...writes({ "a.txt": "a" }) }), DONE);
  const ui = await open(t);
  await ui.send(run.prompt);
  await ui.conversation.getByText("Thinking").waitFor();

  // Emulation spares a stream that is already open, so the kill is what cuts it.
  await ui.page.context().setOffline(true);
  await ui.page.getByText("You are offline").waitFor();
  app.signal("group", "SIGKILL");
  await app.start();
  await until("the generation reaches its last step", () => stepsOf(run).includes(1));
  assert.deepEqual(await ui.files.allTextContents(), []);

  await ui.page.context().setOffline(false);
  await ui.showsVersion(1);
  assert.deepEqual(await ui.conversation.getByRole("paragraph").allTextContents(), [
    run.prompt,
    "Back again.",
    "Created a.txt",
    "Done.",
  ]);
  assert.equal(await ui.page.getByRole("alert").count(), 0);
});

test("Stop hangs up on the model, and Resume keeps what was written", async (t) => {
  const run = script(writes({ "a.txt": "a" }), tries(HANG, DONE));
  const ui = await open(t);
  await ui.send(run.prompt);
  await ui.conversation.getByText("Thinking").waitFor();

  await ui.click("Stop");
  await until("the model call is aborted", () => run.requests[1].signal.aborted);
  await ui.click("Resume");
  await ui.showsVersion(1);
  assert.deepEqual(await ui.files.allTextContents(), ["a.txt"]);
  assert.deepEqual(stepsOf(run), [0, 1, 1]);
});

test("a failure is shown, also after a reload, and Retry starts over", async (t) => {
  const run = script(
    tries(writes({ "old.txt": "a" }), writes({ "new.txt": "b" })),
    tries(refuse(400, "Out of tea"), DONE),
  );
  const ui = await open(t);
  await ui.send(run.prompt);
  await ui.conversation.getByText("Out of tea").waitFor();
  await ui.page.reload();
  await ui.conversation.getByText("Out of tea").waitFor();

  await ui.click("Retry");
  await ui.showsVersion(1);
  assert.deepEqual(await ui.files.allTextContents(), ["new.txt"]);
});

test("markup from the model stays text", async (t) => {
  const markup = "<img src=x onerror=alert(1)>";
  const run = script(writes({ [`${markup}.html`]: markup }), say(markup));
  const ui = await open(t);
  await ui.send(run.prompt);
  await ui.showsVersion(1);

  await ui.conversation.getByText(markup, { exact: true }).waitFor();
  await ui.viewer.getByText(markup, { exact: true }).waitFor();
  assert.deepEqual(await ui.files.allTextContents(), [`${markup}.html`]);
  assert.equal(await ui.page.locator("img").count(), 0);
});
