import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { assertFields, assertInvalid, assertRefused, each, type Json } from "../support/contract.ts";
import { assertPartsClosed, dataOf, milestones } from "../support/events.ts";
import { PROJECT } from "../support/files.ts";
import {
  call,
  calls,
  DONE,
  HANG,
  lastRequest,
  refuse,
  script,
  scriptFor,
  stepsOf,
  tokens,
  tries,
  writes,
} from "../support/scripts.ts";
import { startStack } from "../support/stack.ts";
import { chatPath, generationPath, versionPath } from "../support/user.ts";
import { until } from "../support/wait.ts";

const stack = await startStack({
  options: { models: { fast: { id: "openai-compatible/small", body: { temperature: 0.25 } } } },
});
const user = await stack.user();

const act = (generation: Json, action: string, body?: object) =>
  user.send("POST", `${generationPath(generation)}/${action}`, body);
const chatOf = (generation: Json) => user.get(`/chats/${generation.chatId}`);

describe("a generation that succeeds", async () => {
  const run = scriptFor(
    "Build a shop",
    { ...writes({ "index.html": "<h1>Shop</h1>" }), usage: tokens(100, 20) },
    { text: "Built the shop.", usage: tokens(150, 5) },
  );
  const { events, ...details } = await user.generate(run);
  const { generation, attempts, toolCalls, version } = details;
  const usage = { inputTokens: 250, outputTokens: 25, totalTokens: 275 };

  it("reports its model and the usage of all its steps", () => {
    assertFields(details, "generation attempts tasks steering toolCalls artifacts version");
    assertFields(
      generation,
      `id chatId baseVersionId activeAttemptId attemptCount prompt status modelProvider modelId configuration
       inputTokens outputTokens totalTokens cost error createdAt startedAt completedAt`,
    );
    assert.partialDeepStrictEqual(generation, {
      ...usage,
      prompt: "Build a shop",
      baseVersionId: null,
      modelProvider: "openai-compatible",
      modelId: "scripted",
      configuration: { model: "default", instructions: null },
      error: null,
    });
    assert.ok(generation.createdAt <= generation.startedAt && generation.startedAt <= generation.completedAt);
  });

  it("has one attempt", () => {
    assert.equal(attempts.length, 1);
    assertFields(
      attempts[0],
      `id generationId number reason status modelProvider modelId inputTokens outputTokens totalTokens cost
       finishReason error createdAt startedAt completedAt workerId heartbeatAt leaseExpiresAt`,
    );
    const attempt = { ...usage, id: generation.activeAttemptId, number: 1, reason: "initial", status: "succeeded" };
    assert.partialDeepStrictEqual(attempts[0], attempt);
  });

  it("makes one version, summarised by the model's last reply", async () => {
    const made = { number: 1, origin: "generated", generationId: generation.id, summary: "Built the shop." };
    assert.partialDeepStrictEqual(version, made);
    assert.deepEqual((await chatOf(generation)).versions, [version]);
    assert.deepEqual(await user.files(version), { "index.html": "<h1>Shop</h1>" });
    assert.deepEqual(dataOf(events, "generation.succeeded"), [{ versionId: version.id }]);
  });

  it("records its tool calls", () => {
    assert.equal(toolCalls.length, 1);
    assertFields(
      toolCalls[0],
      `id generationId attemptId messageId providerCallId name effect arguments result status error idempotencyKey
       createdAt completedAt`,
    );
    const record = { name: "workspace.write-file", effect: "write", status: "succeeded", error: null };
    assert.partialDeepStrictEqual(toolCalls[0], { ...record, arguments: { path: "index.html" } });
  });

  it("adds the prompt and the reply as messages with typed parts", async () => {
    const { messages } = await chatOf(generation);
    const [prompt, reply] = messages;

    assert.deepEqual(each(messages, "role"), ["user", "assistant"]);
    assertFields(reply, "id chatId generationId role content finishReason parts attachments createdAt");
    assertFields(reply.parts[0], "id messageId generationId attemptId position type data createdAt");
    assert.partialDeepStrictEqual(prompt.parts, [{ position: 0, type: "text", data: { text: "Build a shop" } }]);
    assert.equal(reply.content, "Built the shop.");
    assert.deepEqual(each(reply.parts, "position"), [0, 1, 2, 3]);
    const part = (type: string) => reply.parts.find((candidate: Json) => candidate.type === type).data;
    assert.deepEqual(part("file-edit"), { operation: "create", path: "index.html" });
    assert.deepEqual(part("tool-call"), { toolCallId: toolCalls[0].id, name: toolCalls[0].name, state: "completed" });
    assert.deepEqual(part("text"), { text: "Built the shop." });
    assert.partialDeepStrictEqual(part("usage"), usage);
    assert.deepEqual(await user.get(`/chats/${generation.chatId}/messages/${reply.id}`), { message: reply });

    const streamed = each(each(dataOf(events, "part.completed"), "part"), "id");
    assert.deepEqual(streamed.sort(), each(reply.parts.slice(0, 3), "id").sort());
  });

  it("cannot be cancelled, retried or resumed", async () => {
    assert.deepEqual((await act(generation, "cancel")).body, { generation });
    assertRefused(await act(generation, "retry"), 409, "invalid_generation_state");
    assertRefused(await act(generation, "resume"), 409, "invalid_generation_state");
  });
});

describe("prompting", () => {
  it("builds on the latest version, and shows the model the history and the files", async () => {
    const { chat } = await user.import();
    const first = await user.generate(scriptFor("Add a cart", writes({ "cart.ts": "1" }), { text: "Added it." }), chat);
    const followUp = script(writes({ "pay.ts": "2" }), DONE);
    const { generation, version } = await user.generate(followUp, chat, { instructions: "Answer in Welsh" });

    assert.deepEqual([generation.baseVersionId, version.parentVersionId], [first.version.id, first.version.id]);
    assert.deepEqual(await user.files(version), { ...PROJECT, "cart.ts": "1", "pay.ts": "2" });
    const seen = JSON.stringify(followUp.requests[0]?.messages);
    for (const text of ["Add a cart", "Added it.", "cart.ts", "Answer in Welsh"]) assert.ok(seen.includes(text), text);
  });

  it("builds on an older version when asked to, by either route", async () => {
    const { chat, version: old } = await user.import();
    await user.write(old, { "later.txt": "later" });

    for (const path of [`${versionPath(old)}/messages`, `/versions/${old.id}/iterations`]) {
      const { prompt } = script(writes({ a: "a" }), DONE);
      const { version } = await user.finish((await user.post(path, { prompt, chatId: chat.id })).generation);
      assert.equal(version.parentVersionId, old.id);
      assert.deepEqual(await user.files(version), { ...PROJECT, a: "a" });
    }
  });

  it("succeeds with no version when the model changes nothing", async () => {
    const { chat, version: imported } = await user.import();
    const { generation, version, events } = await user.generate(script({ text: "It is a shop." }), chat);

    assert.equal(version, null);
    assert.deepEqual(dataOf(events, "generation.succeeded"), [{ versionId: null }]);
    const { messages, versions } = await chatOf(generation);
    assert.deepEqual([messages.at(-1).content, versions], ["It is a shop.", [imported]]);
  });

  it("calls the model that an alias names, and refuses an unknown alias", async () => {
    const run = script(DONE);
    const { generation } = await user.generate(run, undefined, { model: "fast" });

    assert.partialDeepStrictEqual(generation, { modelId: "small", configuration: { model: "fast" } });
    assert.partialDeepStrictEqual(lastRequest(run).body, { model: "small", temperature: 0.25 });
    assertInvalid(await user.send("POST", "/chats", { prompt: run.prompt, model: "slow" }), /slow/);
  });

  it("titles a chat from its first prompt, with no extra model request", async () => {
    const run = scriptFor("Pottery portfolio", writes({ a: "a" }), DONE);
    const first = await user.generate(run);
    const second = await user.generate(script(writes({ b: "b" }), DONE), { id: first.version.chatId });

    assert.match(first.version.title, /pottery portfolio/i);
    assert.equal(second.version.title, first.version.title);
    assert.equal((await chatOf(first.generation)).chat.title, first.version.title);
    assert.deepEqual(stepsOf(run), [0, 1]);
  });

  it("keeps a title that the user set", async () => {
    const renamed = await user.createChat();
    await user.patch(chatPath(renamed), { title: "Mine" });

    for (const chat of [renamed, await user.createChat({ title: "Mine" })]) {
      const { generation } = await user.generate(script(writes({ a: "a" }), DONE), chat);
      assert.equal((await chatOf(generation)).chat.title, "Mine");
    }
  });

  it("redacts secrets in the records of tool calls", async () => {
    const input = { prefix: "src", apiKey: "dummy-1", nested: [{ access_token: "dummy-2", tokenizer: "kept" }] };
    const { toolCalls, events } = await user.generate(script(calls(call("list_files", input)), DONE));

    const nested = [{ access_token: "[REDACTED]", tokenizer: "kept" }];
    assert.deepEqual(toolCalls[0].arguments, { prefix: "src", apiKey: "[REDACTED]", nested });
    assert.doesNotMatch(JSON.stringify(events), /dummy-/);
  });
});

describe("cancelling", () => {
  it("aborts the model call, keeps the reason, and adds no version or reply", async () => {
    const run = script(writes({ a: "a" }), HANG);
    const started = await user.start(run);
    const stream = await user.subscribe(started);
    await stream.event("output.delta");

    const { generation } = (await act(started, "cancel", { reason: "Changed my mind" })).body;
    assert.deepEqual([generation.status, generation.error], ["cancelled", "Changed my mind"]);
    await until("the model call is aborted", () => lastRequest(run).signal.aborted);

    const events = await stream.end();
    assert.deepEqual(milestones(events).slice(-2), ["attempt.cancelled", "generation.cancelled"]);
    assert.deepEqual(events.at(-1).data, { reason: "Changed my mind" });
    assertPartsClosed(events);
    const { messages, versions } = await chatOf(started);
    assert.deepEqual([each(messages, "role"), versions], [["user"], []]);
    assert.deepEqual((await act(started, "cancel", { reason: "Again" })).body, { generation });
  });

  it("leaves the chat's other generation running", async () => {
    const chat = await user.createChat();
    const release = Promise.withResolvers<void>();
    const doomed = await user.start(script(HANG), chat);
    const other = await user.start(
      script(writes({ a: "a" }), () => release.promise.then(() => DONE)),
      chat,
    );

    await act(doomed, "cancel");
    release.resolve();
    assert.deepEqual(await user.files((await user.finish(other)).version), { a: "a" });
  });
});

describe("another attempt", () => {
  it("is refused while one is running", async () => {
    const generation = await user.start(script(HANG));
    await (await user.subscribe(generation)).event("output.delta");

    assertRefused(await act(generation, "retry"), 409, "invalid_generation_state");
    assertRefused(await act(generation, "resume"), 409, "invalid_generation_state");
    await act(generation, "cancel");
  });

  it("starts over on retry, without the failed attempt's files", async () => {
    const run = script(
      tries(writes({ first: "1" }), writes({ second: "2" })),
      tries(refuse(400, "No such model"), DONE),
    );
    const failed = await user.finish(await user.start(run), "failed");
    assert.match(failed.generation.error, /No such model/);
    assert.deepEqual(milestones(failed.events).slice(-2), ["attempt.failed", "generation.failed"]);

    const retried = (await act(failed.generation, "retry")).body.generation;
    assert.partialDeepStrictEqual(retried, { attemptCount: 2, error: null, completedAt: null });
    const { attempts, version } = await user.finish(retried);
    assert.partialDeepStrictEqual(attempts, [
      { number: 1, reason: "initial", status: "failed" },
      { number: 2, reason: "retry", status: "succeeded" },
    ]);
    assert.deepEqual(stepsOf(run), [0, 1, 0, 1]);
    assert.deepEqual(await user.files(version), { second: "2" });
    assert.deepEqual(each((await chatOf(retried)).messages, "role"), ["user", "assistant"]);
  });

  it("goes on from the staged files on resume", async () => {
    const run = script(writes({ first: "1" }), tries(HANG, writes({ second: "2" })), DONE);
    const generation = await user.start(run);
    await (await user.subscribe(generation)).event("output.delta");
    await act(generation, "cancel");

    await act(generation, "resume");
    const { attempts, version } = await user.finish(generation);
    assert.partialDeepStrictEqual(attempts, [{ status: "cancelled" }, { reason: "resume", status: "succeeded" }]);
    assert.deepEqual(stepsOf(run), [0, 1, 1, 2]);
    assert.deepEqual(await user.files(version), { first: "1", second: "2" });
  });

  it("is added once when two retries race", async () => {
    const { generation } = await user.finish(await user.start(script(tries(refuse(400, "No"), HANG))), "failed");
    const replies = await Promise.all([act(generation, "retry"), act(generation, "retry")]);

    assert.deepEqual(each(replies, "status").sort(), [202, 409]);
    assert.equal((await act(generation, "cancel")).body.generation.attemptCount, 2);
  });
});
