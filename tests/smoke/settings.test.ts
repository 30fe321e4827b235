import assert from "node:assert/strict";
import { test } from "node:test";
import { createVibyWebClient } from "viby-edge";
import { signToken } from "../../scripts/local/token.ts";
import { inRepo } from "../../scripts/paths.js";
import { startCluster } from "../cli/database.ts";
import { json, serve } from "../support/loopback.ts";
import { until } from "../support/wait.ts";
import { App } from "./app.ts";

const cluster = await startCluster();

async function statusOf(url: string, init?: RequestInit): Promise<number> {
  const response = await fetch(url, init);
  await response.body?.cancel();
  return response.status;
}

test("two instances start at the same moment, each with its own keys, and refuse to share", async () => {
  await using first = await App.create({ DATABASE_URL: await cluster.newDatabase() });
  await using second = await App.create({ DATABASE_URL: first.env.DATABASE_URL });
  await Promise.all([first.start(), second.start()]);

  const headers = { Authorization: `Bearer ${(await (await first.signIn()).json()).token}` };
  assert.equal(await statusOf(`${first.url}/api/viby/chats`, { headers }), 200);
  assert.equal(await statusOf(`${second.url}/api/viby/chats`, { headers }), 401);

  await using samePort = await App.create({ PORT: first.env.PORT });
  await using sameState = await App.create({ VIBY_STATE_DIR: first.stateDir });
  await Promise.all([
    assert.rejects(samePort.start(), /Port \d+ is in use/),
    assert.rejects(sameState.start(), /Another `npm start` is using/),
  ]);
  assert.equal(await statusOf(`${first.url}/health`), 200);
});

test("the variables reach the Worker unharmed, and no command line or output", async (t) => {
  const vendor = await serve(json(400, { type: "error", error: { message: "A stand-in for the vendor." } }));
  t.after(vendor.close);
  const secret = `a $ecret with "quotes", 'more' and a # in it`;
  await using app = await App.create({
    DATABASE_URL: (await cluster.newDatabase()).replace(":viby@", ":hunter2@"),
    VIBY_JWT_SECRET: secret,
    VIBY_ALLOWED_ORIGINS: "https://app.test",
    ANTHROPIC_API_KEY: "stand-in-key",
    ANTHROPIC_BASE_URL: vendor.url,
  });
  await app.start();
  assert.match(app.output, /anthropic\/\S+, because ANTHROPIC_API_KEY is set/);

  const token = await signToken({ secret, tenantId: "acme", userId: "ada" });
  const headers = { Authorization: `Bearer ${token}`, Origin: "https://app.test" };
  await createVibyWebClient({ baseUrl: `${app.url}/api/viby`, headers }).chats.create({ prompt: "Hello" });
  const call = await until("the vendor is called", () => vendor.requests[0]);
  assert.deepEqual([call.url, call.headers["x-api-key"]], ["/v1/messages", "stand-in-key"]);

  const visible = app.output + app.processes().map(({ command }) => command);
  assert.doesNotMatch(visible, /hunter2|\$ecret|stand-in-key/);
});

test("it waits for a Postgres that is not up yet, and outlives one that goes away", async () => {
  await using app = await App.create({ DATABASE_URL: await cluster.newDatabase() });
  await cluster.postgres.stop();
  const started = app.start();
  await until("it says that it is waiting", () => app.output.includes("Cannot connect to Postgres"));
  await cluster.postgres.start();
  await started;

  await cluster.postgres.stop();
  await until("it reports the outage", async () => (await statusOf(`${app.url}/health`)) === 503);
  await cluster.postgres.start();
  await until("it is healthy again", async () => (await statusOf(`${app.url}/health`)) === 200);
});

test("a setting that cannot work is named", async () => {
  const cases: [NodeJS.ProcessEnv, RegExp][] = [
    [{ PORT: "eighty" }, /PORT must be a number/],
    [{ DATABASE_URL: "viby" }, /DATABASE_URL must look like/],
    [{ DATABASE_URL: new URL("missing", cluster.url).href }, /database "missing" does not exist/],
    [{ VIBY_STATE_DIR: inRepo("package.json") }, /VIBY_STATE_DIR cannot be used/],
  ];
  for (const [env, message] of cases) {
    await using app = await App.create(env);
    await assert.rejects(app.start(), message);
    assert.equal(await app.closed, 1);
  }
});
