import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, it, type TestContext } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { createVibyWebClient, VibyStreamDisconnectedError, VibyStreamProtocolError } from "viby-edge";
import { each } from "../support/contract.ts";
import { utf8 } from "../support/files.ts";
import { type Answer, eventStream, json } from "../support/loopback.ts";
import { frame, hangUp, mockApi, neverAnswer, succeeded } from "../support/mock-api.ts";
import { collect, until } from "../support/wait.ts";

type Client = ReturnType<typeof createVibyWebClient>;
type StreamOptions = Parameters<Client["generations"]["stream"]>[1];

const cursors = async (client: Client, options?: StreamOptions) =>
  each(await collect(client.generations.stream("g", { retryMs: 0, ...options })), "cursor");

describe("reading a stream", () => {
  it("yields whole events, unknown types too, and ends at the terminal one", async (t) => {
    const frames = `: hello\n\n${frame(1, "from.the.future", { text: "é😀" })}${succeeded(2)}${frame(3)}`;
    const { client, sent } = await mockApi(t, [eventStream(frames, "hang")]);

    assert.deepEqual(await collect(client.generations.stream("g")), [
      { cursor: "1", generationId: "g", attemptId: null, type: "from.the.future", data: { text: "é😀" } },
      { cursor: "2", generationId: "g", attemptId: null, type: "generation.succeeded", data: {} },
    ]);
    assert.deepEqual([sent("accept"), sent("last-event-id")], [["text/event-stream"], [undefined]]);
  });

  it("drops events at or below its cursor, compared as big integers", async (t) => {
    const after = 2n ** 53n;
    const { client, sent } = await mockApi(t, [eventStream(frame(9) + frame(after) + succeeded(after + 1n), "end")]);

    assert.deepEqual(await cursors(client, { after: `${after}` }), [`${after + 1n}`]);
    assert.deepEqual(sent("last-event-id"), [`${after}`]);
  });

  it("goes past a failure only if a later attempt overtook it", async (t) => {
    const frames = `: superseded\n\n${frame(1, "generation.failed")}${frame(2)}${frame(3, "generation.cancelled")}`;
    const { client } = await mockApi(t, [eventStream(frames + succeeded(4), "hang")]);
    assert.deepEqual(await cursors(client), ["1", "2", "3"]);
  });

  it("ends quietly when the server has nothing left to send", async (t) => {
    const { client, requests } = await mockApi(t, [eventStream(": end\n\n", "end")]);
    assert.deepEqual([await cursors(client, { after: "7" }), requests.length], [[], 1]);
  });

  for (const [flaw, frames] of Object.entries({
    "is not JSON": "data: {oops\n\n",
    "is not an event": 'data: {"cursor": "2"}\n\n',
    "has an id other than its cursor": frame(2).replace("id: 2", "id: 3"),
  })) {
    it(`yields what came before a frame that ${flaw}, then throws`, async (t) => {
      const { client, requests } = await mockApi(t, [eventStream(frame(1) + frames, "hang")]);
      const events = client.generations.stream("g");

      assert.equal((await events.next()).value?.cursor, "1");
      await assert.rejects(events.next(), VibyStreamProtocolError);
      assert.equal(requests.length, 1);
    });
  }
});

describe("leaving a stream", () => {
  /** A stream that has yielded one event, and a promise that its socket closes. */
  async function opened(t: TestContext, signal?: AbortSignal) {
    const closed = Promise.withResolvers<unknown>();
    const answer: Answer = (response) => {
      closed.resolve(once(response, "close"));
      return eventStream(frame(1), "hang")(response);
    };
    const { client, requests } = await mockApi(t, [answer]);
    const events = client.generations.stream("g", { signal });
    await events.next();
    return { events, requests, closed: closed.promise };
  }

  it("by breaking out closes the connection", { timeout: 10_000 }, async (t) => {
    const { events, requests, closed } = await opened(t);
    await events.return(undefined);

    await closed;
    assert.equal(requests.length, 1);
  });

  it("by an abort throws the reason and closes the connection", { timeout: 10_000 }, async (t) => {
    const controller = new AbortController();
    const { events, closed } = await opened(t, controller.signal);
    const next = events.next();
    controller.abort("left");

    await assert.rejects(next, (thrown) => thrown === "left");
    await closed;
  });

  it("by an abort does not wait out the delay before a reconnect", { timeout: 10_000 }, async (t) => {
    const { client, requests } = await mockApi(t, [hangUp]);
    const controller = new AbortController();
    const read = cursors(client, { retryMs: 60_000, signal: controller.signal });

    await until("the first connection fails", () => requests.length);
    controller.abort("left");
    await assert.rejects(read, (thrown) => thrown === "left");
  });
});

describe("reconnecting", () => {
  const unauthorized = json(401, { error: "Expired", code: "unauthorized" });

  it("asks for fresh headers and resumes after the last event, with no gap or repeat", async (t) => {
    const tokens = ["A", "B"];
    const onlyB: Answer = (response, { headers }) =>
      headers.authorization === "B" ? eventStream(frame(2) + succeeded(3), "end")(response) : unauthorized(response);
    const headers = async () => ({ authorization: tokens.shift() ?? "" });
    const { client, sent } = await mockApi(t, [eventStream(frame(1) + frame(2), "end"), onlyB], { headers });

    assert.deepEqual(await cursors(client), ["1", "2", "3"]);
    assert.deepEqual(sent("last-event-id"), [undefined, "2"]);
  });

  it("throws a typed error when the server goes on refusing", async (t) => {
    const { client } = await mockApi(t, [eventStream(frame(1), "end"), unauthorized]);
    await assert.rejects(cursors(client), { name: "VibyApiClientError", status: 401, code: "unauthorized" });
  });

  it("repeats only the GET, and sends nothing after the terminal event", async (t) => {
    const started = json(202, { generation: { id: "g", chatId: "c" } });
    const cutInAFrame = eventStream(frame(1) + frame(2).slice(0, 40), "destroy");
    const { client, requests } = await mockApi(t, [
      started,
      cutInAFrame,
      eventStream(frame(1) + frame(2) + succeeded(3), "end"),
    ]);

    await client.chats.messages.create("c", { prompt: "Hi" });
    assert.deepEqual(await cursors(client), ["1", "2", "3"]);
    assert.deepEqual(each(requests, "method"), ["POST", "GET", "GET"]);
  });

  it("outlasts network errors and passing statuses", async (t) => {
    const faults = [hangUp, ...[408, 425, 429, 500, 503].map((status) => json(status, {}))];
    const { client } = await mockApi(t, [...faults, eventStream(succeeded(1), "end")]);
    assert.deepEqual(await cursors(client), ["1"]);
  });

  it("gives up once too many connections in a row bring nothing new", async (t) => {
    const fruitful = [1, 2, 3, 4].map((cursor) => eventStream(frame(cursor), "end"));
    const { client, requests } = await mockApi(t, [...fruitful, hangUp]);
    const error = await cursors(client, { maxReconnects: 2 }).catch((thrown) => thrown);

    assert.ok(error instanceof VibyStreamDisconnectedError);
    assert.deepEqual([error.cursor, error.reconnects, requests.length], ["4", 2, 6]);
    assert.ok(error.cause instanceof Error);
  });

  it("leaves a server that accepts the connection and never answers", async (t) => {
    const { client } = await mockApi(t, [neverAnswer, eventStream(succeeded(1), "end")]);
    assert.deepEqual(await cursors(client, { idleTimeoutMs: 200 }), ["1"]);
  });

  it("leaves a silent socket, but takes heartbeats as life", async (t) => {
    const connections: { cursor: string | null; send(frames: string): void }[] = [];
    const fetch = async (_url: unknown, { headers, signal }: RequestInit = {}) => {
      const start = (body: ReadableStreamDefaultController) => {
        signal?.addEventListener("abort", () => body.error(signal.reason));
        connections.push({
          cursor: new Headers(headers).get("last-event-id"),
          send: (text) => body.enqueue(utf8(text)),
        });
      };
      return new Response(new ReadableStream({ start }), { headers: { "content-type": "text/event-stream" } });
    };
    const pass = async (seconds: number) => {
      for (let second = 0; second < seconds; second++) {
        await settle();
        t.mock.timers.tick(1_000);
      }
    };
    const client = createVibyWebClient({ fetch });
    t.mock.timers.enable({ apis: ["setTimeout", "Date"] });
    const read = cursors(client);
    while (connections.length === 0) await settle();

    connections[0]?.send(frame(1));
    for (let beat = 0; beat < 10; beat++) {
      await pass(10);
      connections[0]?.send(": heartbeat\n\n");
    }
    assert.equal(connections.length, 1);

    await pass(20);
    assert.deepEqual(each(connections, "cursor"), [null, "1"]);
    connections[1]?.send(succeeded(2));
    assert.deepEqual(await read, ["1", "2"]);
  });
});

describe("waiting for a generation", () => {
  for (const [status, error, version, extra] of [
    ["succeeded", null, { id: "v" }, {}],
    ["failed", "Out of steps", null, { error: "Out of steps" }],
    ["cancelled", "Changed my mind", null, { reason: "Changed my mind" }],
  ] as const) {
    it(`resolves when it has ${status === "cancelled" ? "been cancelled" : status}`, async (t) => {
      const generation = { id: "g", status, error };
      const answer: Answer = (response, { url }) =>
        url.endsWith("/events")
          ? eventStream(frame(1) + frame(2, `generation.${status}`), "end")(response)
          : json(200, { generation, version })(response);
      const { client } = await mockApi(t, [answer]);

      assert.deepEqual(await client.generations.wait("g"), { status, generation, version, ...extra });
    });
  }
});
