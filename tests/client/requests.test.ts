import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { ConfigurationError, createVibyWebClient, VibyApiClientError } from "viby-edge";
import { each } from "../support/contract.ts";
import { base64, LOGO } from "../support/files.ts";
import { type Answer, json } from "../support/loopback.ts";
import { type ClientOptions, hangUp, mockApi, neverAnswer } from "../support/mock-api.ts";
import { until } from "../support/wait.ts";

const OK = json(200, { ok: true });
const BUSY = json(503, { error: "Busy", code: "temporarily_unavailable" });

function text(status: number, body: string): Answer {
  return (response) => response.writeHead(status, { "content-type": "text/html" }).end(body);
}

describe("a request", () => {
  it("goes to /api/viby by default, through the given fetch and with the given credentials", async (t) => {
    const fetch = t.mock.fn(async (_url: unknown, _init?: RequestInit) => Response.json({ chats: [] }));
    assert.deepEqual(await createVibyWebClient({ fetch, credentials: "include" }).chats.list(), { chats: [] });
    await createVibyWebClient({ fetch, baseUrl: "/other//" }).chats.list();

    const sent = fetch.mock.calls.map(({ arguments: [url, init] }) => [url, init?.credentials]);
    assert.deepEqual(sent, [
      ["/api/viby/chats", "include"],
      ["/other/chats", undefined],
    ]);
  });

  it("encodes ids and query fields, and leaves out those that are undefined", async (t) => {
    const { client, requests } = await mockApi(t, [OK]);
    await client.chats.messages.get("a/b?c", "é#");
    await client.chats.list({ limit: 5, after: undefined, metadata: { a: "b&c +" }, signal: t.signal });

    assert.equal(requests[0]?.url, "/api/chats/a%2Fb%3Fc/messages/%C3%A9%23");
    const query = new URLSearchParams(requests[1]?.url.split("?")[1]);
    assert.deepEqual(Object.fromEntries(query), { limit: "5", metadata: '{"a":"b&c +"}' });
  });

  it("sends its input as JSON, with bytes in base64", async (t) => {
    const { client, requests, sent } = await mockApi(t, [json(201, { skipped: [] })]);
    await client.chats.import({ source: { type: "files", files: [{ type: "artifact", path: "a", bytes: LOGO }] } });

    assert.deepEqual(sent("content-type"), ["application/json"]);
    assert.deepEqual(JSON.parse(requests[0]?.body ?? ""), {
      source: { type: "files", files: [{ type: "artifact", path: "a", base64: base64(LOGO) }] },
    });
  });

  it("asks for the entries that the caller wants", async (t) => {
    const { client, sent } = await mockApi(t, [OK]);
    for (const entries of ["full", "minimal", "none"] as const) await client.chats.versions.get("c", "v", { entries });
    assert.deepEqual(sent("prefer"), [undefined, "return=minimal", "entries=none"]);
  });

  it("takes headers in any form that fetch does", async (t) => {
    const record = { "x-user": "ada" };
    for (const headers of [record, Object.entries(record), new Headers(record), async () => record]) {
      const { client, sent } = await mockApi(t, [OK], { headers });
      await client.chats.list();
      assert.deepEqual(sent("x-user"), ["ada"]);
    }
  });
});

describe("retrying", { concurrency: true }, () => {
  it("repeats a POST with the same key and body, and with fresh headers", async (t) => {
    let token = 0;
    const headers = () => ({ authorization: `Bearer ${++token}` });
    const { client, requests, sent } = await mockApi(t, [hangUp, BUSY, OK], { headers });

    assert.deepEqual(await client.chats.create({ prompt: "Hi" }), { ok: true });
    assert.deepEqual(each(requests, "body"), Array(3).fill('{"prompt":"Hi"}'));
    assert.deepEqual(sent("authorization"), ["Bearer 1", "Bearer 2", "Bearer 3"]);
    const [key] = sent("idempotency-key");
    assert.ok(key);
    assert.deepEqual(sent("idempotency-key"), [key, key, key]);
  });

  it("gives each POST its own key, unless the caller gives one", async (t) => {
    const { client, sent } = await mockApi(t, [OK]);
    await client.chats.create();
    await client.chats.create();
    await client.chats.create({}, { idempotencyKey: "mine" });

    const [first, second, third] = sent("idempotency-key");
    assert.notEqual(first, second);
    assert.equal(third, "mine");
  });

  it("repeats a request whose reply was cut off", async (t) => {
    const cutOff: Answer = (response) => response.writeHead(201).write('{"chat"', () => response.destroy());
    const { client } = await mockApi(t, [cutOff, OK]);
    assert.deepEqual(await client.chats.create(), { ok: true });
  });

  it("stops after the retries allowed, and throws the last failure", async (t) => {
    const busy = await mockApi(t, [BUSY], { retries: 1 });
    await assert.rejects(busy.client.chats.list(), { status: 503 });
    assert.equal(busy.requests.length, 2);

    const gone = await mockApi(t, [hangUp], { retries: 0 });
    await assert.rejects(gone.client.chats.list(), { name: "TypeError", message: "fetch failed" });
    assert.equal(gone.requests.length, 1);
  });

  it("leaves refusals, server errors and keyless writes alone", async (t) => {
    const { client, requests } = await mockApi(t, [json(400, {}), json(500, {}), BUSY]);

    await assert.rejects(client.chats.create(), { status: 400 });
    await assert.rejects(client.chats.list(), { status: 500 });
    await assert.rejects(client.chats.delete("c"), { status: 503 });
    assert.equal(requests.length, 3);
  });
});

describe("a failure", () => {
  it("carries the server's envelope", async (t) => {
    const body = { error: "The chat was not found.", code: "not_found" };
    const { client } = await mockApi(t, [json(404, body)]);
    const error = await client.chats.get("c").catch((thrown) => thrown);

    assert.ok(error instanceof VibyApiClientError && error instanceof Error);
    const { name, status, code, message } = error;
    assert.deepEqual(
      [name, status, code, message, error.body],
      ["VibyApiClientError", 404, body.code, body.error, body],
    );
  });

  it("is named by its status when it has no envelope", async (t) => {
    const { client } = await mockApi(t, [text(403, "<h1>Blocked</h1>")]);
    await assert.rejects(client.chats.list(), { status: 403, code: "http_403", body: "<h1>Blocked</h1>" });
    await assert.rejects(client.chats.versions.download("c", "v"), { code: "http_403" });
  });

  it("includes a success that is not JSON", async (t) => {
    const { client } = await mockApi(t, [text(200, "<!doctype html>")]);
    await assert.rejects(client.chats.list(), { name: "VibyApiClientError", code: "invalid_response", body: null });
  });

  it("of the headers callback is thrown as it is, with nothing sent", async (t) => {
    const failure = new Error("Signed out");
    const { client, requests } = await mockApi(t, [OK], { headers: () => Promise.reject(failure) });

    await assert.rejects(client.chats.list(), (thrown) => thrown === failure);
    assert.deepEqual(requests, []);
  });
});

describe("an abort", () => {
  const reason = new Error("The user left");

  it("that came first sends nothing", async (t) => {
    const { client, requests } = await mockApi(t, [OK]);
    await assert.rejects(client.chats.list({ signal: AbortSignal.abort(reason) }), (thrown) => thrown === reason);
    assert.deepEqual(requests, []);
  });

  for (const [moment, answer] of Object.entries({ "a request": neverAnswer, "the wait before a retry": BUSY })) {
    it(`during ${moment} throws its reason, and nothing more is sent`, async (t) => {
      const { client, requests } = await mockApi(t, [answer]);
      const controller = new AbortController();
      const created = client.chats.create({}, { signal: controller.signal });

      await until("the request arrives", () => requests.length);
      controller.abort(reason);
      await assert.rejects(created, (thrown) => thrown === reason);
      assert.equal(requests.length, 1);
    });
  }
});

describe("a mistake by the caller", () => {
  const isMistake = (thrown: unknown) => thrown instanceof ConfigurationError && thrown.code === "configuration_error";

  it("in an option throws at once", () => {
    const mistakes = [{ baseUrl: " " }, { baseUrl: "/a?b" }, { baseUrl: "/a#b" }, { retries: -1 }, { fetch: "no" }];
    for (const options of mistakes) {
      assert.throws(() => createVibyWebClient(options as ClientOptions), isMistake, JSON.stringify(options));
    }
  });

  it("in an id throws at once", async (t) => {
    const { client } = await mockApi(t, [OK]);

    assert.throws(() => client.chats.get(""), isMistake);
    assert.throws(() => client.chats.versions.fork("c", "  "), isMistake);
    assert.throws(() => client.generations.cancel(undefined as never), isMistake);
    // A URL would resolve this segment, and the request would reach another route.
    assert.throws(() => client.chats.versions.restore("c", ".."), isMistake);
  });

  it("in a stream's options is thrown before it connects", async (t) => {
    const { client, requests } = await mockApi(t, [OK]);
    for (const options of [{ after: "x" }, { maxReconnects: -1 }, { retryMs: 60_001 }, { idleTimeoutMs: Number.NaN }]) {
      await assert.rejects(async () => client.generations.stream("g", options).next(), isMistake);
    }
    assert.deepEqual(requests, []);
  });
});
