import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { assertFields, each, type Json } from "../support/contract.ts";
import { assertPartsClosed, dataOf, milestones, Subscription, spokenText } from "../support/events.ts";
import { noisyText, sha256 } from "../support/files.ts";
import { DONE, HANG, refuse, say, script, tokens, tries, writes } from "../support/scripts.ts";
import { startStack } from "../support/stack.ts";
import { generationPath } from "../support/user.ts";
import { until } from "../support/wait.ts";

const stack = await startStack();
const user = await stack.user();

describe("a finished generation's events", async () => {
  const content = 'const a = "😀\\n";\r\n\t// é\n';
  const run = script({ ...writes({ "a.ts": content }), chunkSize: 3 }, say("All", " done", " 😀"));
  const { generation, events } = await user.generate(run);
  const path = `${generationPath(generation)}/events`;

  it("come in the documented order", () => {
    const parts = new Map(dataOf(events, "part.started").map(({ partId, type }) => [partId, type]));
    const labels = events.map(({ type, data }: Json) =>
      `${type} ${parts.get(data.partId ?? data.part?.id) ?? ""}`.trim(),
    );

    assert.deepEqual(
      labels.filter((label: string, index: number) => label !== labels[index - 1]),
      [
        "generation.created",
        "attempt.queued",
        "attempt.started",
        "part.started file-edit",
        "part.started tool-call",
        "part.delta file-edit",
        "part.completed tool-call",
        "part.completed file-edit",
        "part.started text",
        "output.delta",
        "part.completed text",
        "attempt.succeeded",
        "generation.succeeded",
      ],
    );
    assertFields(events[0], "cursor generationId attemptId type data createdAt");
    assert.deepEqual(events[0].data, { prompt: run.prompt });
  });

  it("carry each model delta, and a file's text decoded", () => {
    assert.deepEqual(each(dataOf(events, "output.delta"), "delta"), ["All", " done", " 😀"]);
    assert.equal(each(dataOf(events, "part.delta"), "delta").join(""), content);
  });

  it("are framed as the wire API says", async () => {
    const stream = await user.subscribe(generation);
    await stream.end();

    assert.equal(stream.headers.get("content-type"), "text/event-stream; charset=utf-8");
    assert.equal(stream.headers.get("cache-control"), "no-cache, no-transform");
    assert.equal(stream.headers.get("x-accel-buffering"), "no");
    assert.match(stream.text, /^retry: 1000\n\n(id: \d+\nevent: [a-z.]+\ndata: \{.*\}\n\n)+$/);
  });

  it("resume from every cursor, in the stream and in pages", async () => {
    for (const [index, cursor] of ["0", ...each(events, "cursor")].entries()) {
      assert.deepEqual(await (await user.subscribe(generation, cursor)).end(), events.slice(index));
      assert.deepEqual((await user.get(`${path}/page?after=${cursor}`)).events, events.slice(index));
    }
  });

  it("end with a comment when nothing is left to send", async () => {
    for (const cursor of [events.at(-1).cursor, "9007199254740993"]) {
      const stream = await user.subscribe(generation, cursor);
      assert.deepEqual([await stream.end(), stream.comments], [[], ["end"]]);
    }
  });

  it("come in pages whose cursor is that of their last event", async () => {
    const page = await user.get(`${path}/page?limit=4`);
    assert.deepEqual(page, { events: events.slice(0, 4), nextCursor: events[3].cursor });
    assert.deepEqual((await user.pages(`${path}/page?limit=4`, "events")).flat(), events);
    assert.deepEqual(await user.get(`${path}/page?after=${events.at(-1).cursor}`), { events: [], nextCursor: null });
  });
});

describe("a live stream", () => {
  it("delivers text before the model has finished", async () => {
    const rest = Promise.withResolvers<void>();
    const stream = await user.subscribe(await user.start(script(say("Early", rest.promise, " and late"))));

    assert.deepEqual((await stream.event("output.delta")).data, { delta: "Early" });
    rest.resolve();
    assert.equal(spokenText(await stream.end()), "Early and late");
  });

  it("sends heartbeats while the model is silent", async () => {
    const generation = await user.start(script(HANG));
    const stream = await user.subscribe(generation);

    await until("a heartbeat arrives", () => stream.comments.includes("heartbeat"));
    await user.post(`${generationPath(generation)}/cancel`);
    assert.equal((await stream.end()).at(-1).type, "generation.cancelled");
  });

  it("can be left and rejoined without cancelling the run", async () => {
    const rest = Promise.withResolvers<void>();
    const generation = await user.start(script(say("One", rest.promise, " two")));
    const first = await user.subscribe(generation);
    const { cursor } = await first.event("output.delta");
    await first.disconnect();

    rest.resolve();
    const later = await (await user.subscribe(generation, cursor)).end();
    assert.deepEqual([...first.events, ...later], (await user.finish(generation)).events);
  });

  it("gives the same events to subscribers who join at different moments", async () => {
    const words = Array.from({ length: 1_200 }, (_, index) => `${index} `);
    const gates = Array.from({ length: 6 }, () => Promise.withResolvers<void>());
    const pieces = gates.flatMap((gate, index) => [gate.promise, ...words.slice(index * 200, (index + 1) * 200)]);
    const generation = await user.start(script(say(...pieces)));

    const streams = [];
    for (const gate of gates) {
      gate.resolve();
      streams.push(await user.subscribe(generation));
    }
    const { events } = await user.finish(generation);
    assert.equal(spokenText(events), words.join(""));
    for (const stream of streams) assert.deepEqual(await stream.end(), events);
    assert.deepEqual(await user.events(generation), events);
    assert.equal((await user.get(`${generationPath(generation)}/events/page`)).events.length, 100);
  });

  it("lets a subscriber that stopped reading catch up, and does not hold the run back for it", async () => {
    const subscribed = Promise.withResolvers<void>();
    const content = noisyText("slow", 8_000_000);
    const usage = tokens(1, 1);
    const write = () => subscribed.promise.then(() => ({ ...writes({ a: content }), chunkSize: 20_000, usage }));
    const generation = await user.start(script(write, { ...DONE, usage }));
    const unread = await user.fetch("GET", `${generationPath(generation)}/events`);
    subscribed.resolve();

    const { events } = await user.finish(generation);
    const late = await new Subscription(unread, stack.api.contract).end();
    assert.deepEqual(each(late, "cursor"), each(events, "cursor"));
    assert.equal(sha256(each(dataOf(late, "part.delta"), "delta").join("")), sha256(content));
  });

  it("loses no event of ten parallel tool calls a step", async () => {
    const tenFiles = (step: number) =>
      Object.fromEntries(Array.from({ length: 10 }, (_, index) => [`step-${step}/${index}.txt`, `${step}.${index}`]));

    async function check() {
      const subscribed = Promise.withResolvers<void>();
      const first = () => subscribed.promise.then(() => writes(tenFiles(0)));
      const generation = await user.start(script(first, writes(tenFiles(1)), DONE));
      const stream = await user.subscribe(generation);
      subscribed.resolve();

      const live = await stream.end();
      assert.deepEqual(live, await user.events(generation));
      assertPartsClosed(live);
      const { toolCalls, version } = await user.finish(generation);
      assert.deepEqual(each(toolCalls, "status"), Array(20).fill("succeeded"));
      assert.deepEqual(await user.files(version), { ...tenFiles(0), ...tenFiles(1) });
    }
    for (let round = 0; round < 4; round++) await Promise.all(Array.from({ length: 5 }, check));
  });

  it("goes past a failure that a retry overtook, and marks it", async () => {
    const { generation } = await user.finish(await user.start(script(tries(refuse(400, "No"), DONE))), "failed");
    await user.post(`${generationPath(generation)}/retry`);
    const stream = await user.subscribe(generation);

    assert.deepEqual(milestones(await stream.end()).slice(3), [
      "attempt.failed",
      "generation.failed",
      "attempt.queued",
      "attempt.started",
      "attempt.succeeded",
      "generation.succeeded",
    ]);
    assert.match(stream.text, /: superseded\n+id: \d+\nevent: generation\.failed\n/);
  });
});
