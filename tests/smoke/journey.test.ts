// `npm start` with no variables: the embedded database, local keys and the example's scripted model.
import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { after, test } from "node:test";
import { collect, until } from "../support/wait.ts";
import { App, unzipText } from "./app.ts";

const app = await App.create();
after(() => app[Symbol.asyncDispose]());
await app.start();

test("it prints its address, says that the model is a script, and serves the page", async () => {
  assert.ok(app.output.includes(`running at ${app.url}`));
  assert.match(app.output, /a script, not a language model.*ANTHROPIC_API_KEY/s);
  assert.match(await (await fetch(app.url)).text(), /<title>Viby Edge<\/title>/);
  for (const path of ["/health", "/api/viby/health"]) {
    assert.deepEqual(await (await fetch(app.url + path)).json(), { status: "ok" });
  }
});

test("only its own page on loopback can sign in, and the API wants the token", async () => {
  assert.equal((await app.signIn()).status, 200);
  assert.equal((await app.signIn({})).status, 403);
  assert.equal((await app.signIn({ Origin: "http://elsewhere.test" })).status, 403);
  assert.equal((await fetch(`${app.url}/api/viby/chats`)).status, 401);

  // `fetch` will not send a Host of our choosing.
  const headers = { Host: "elsewhere.test", Origin: "http://elsewhere.test" };
  const [response] = await once(request(`${app.url}/local/sign-in`, { method: "POST", headers }).end(), "response");
  assert.equal(response.resume().statusCode, 403);
});

test("a prompt streams into files, a restart keeps them, a second prompt edits them, and the ZIP has it", async () => {
  const viby = await app.client();
  const { chat, generation } = await viby.chats.create({ prompt: "Tea & <cake>" });
  const events = await collect(viby.generations.stream(generation.id));
  assert.equal(events.at(-1)?.type, "generation.succeeded");
  assert.ok(events.filter(({ type }) => type === "part.delta").length > 10);

  app.signal("npm", "SIGTERM");
  assert.equal(await app.closed, 0);
  assert.deepEqual(app.processes(), []);
  await app.start();

  // The list is served from Postgres, and the token was signed before the restart.
  await until("the chat is listed", async () => (await viby.chats.list()).chats.some(({ id }) => id === chat.id));
  const second = await viby.chats.messages.create(chat.id, { prompt: "Open on Sundays" });
  const { version } = await viby.generations.wait(second.generation.id);
  assert.equal(version?.number, 2);

  const download = await viby.chats.versions.download(chat.id, version.id);
  const files = unzipText(await download.bytes());
  assert.deepEqual(Object.keys(files).sort(), ["index.html", "package.json", "src/main.js", "src/style.css"]);
  assert.match(files["index.html"], /<h1>Tea &amp; &lt;cake&gt;<\/h1>.*Open on Sundays<\/p>\s*<\/body>/s);
});

test("Ctrl+C stops every process, quietly", async () => {
  app.signal("group", "SIGINT");
  await app.closed;
  assert.deepEqual(app.processes(), []);
  assert.match(app.output, /Ctrl\+C stops it\.\s*$/);
});
