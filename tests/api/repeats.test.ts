import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { assertInvalid, assertMissing, assertRefused, each, type Json, type Reply } from "../support/contract.ts";
import { filesSource, PROJECT } from "../support/files.ts";
import { DONE, HANG, refuse, script, tries } from "../support/scripts.ts";
import { startStack } from "../support/stack.ts";
import { chatPath, generationPath, type User, versionPath } from "../support/user.ts";
import { until } from "../support/wait.ts";

const stack = await startStack({ options: { limits: { activeGenerations: 2 } } });

const keyed = (user: User, key = "key") => user.with({ "idempotency-key": key });
const outcome = ({ status, body }: Reply) => ({ status, body });

/** How many of each thing a user has. */
async function census(user: User) {
  const chats = await Promise.all((await user.listChats()).map((chat) => user.get(chatPath(chat))));
  const prompts = chats.flatMap((chat) => chat.messages).filter((message) => message.role === "user");
  return { chats: chats.length, versions: chats.flatMap((chat) => chat.versions).length, prompts: prompts.length };
}

describe("an Idempotency-Key", () => {
  const { prompt } = script(DONE);
  const source = filesSource(PROJECT);
  const changes = [{ type: "write", path: "a", content: "a" }];

  /** Each operation's path and body, and what a user who began with one imported chat has afterwards. */
  const OPERATIONS: [string, (version: Json) => string, object, Awaited<ReturnType<typeof census>>][] = [
    ["create", () => "/chats", { prompt }, { chats: 2, versions: 1, prompts: 1 }],
    ["import", () => "/chats/imports", { source }, { chats: 2, versions: 2, prompts: 0 }],
    ["fork", (version) => `${versionPath(version)}/fork`, {}, { chats: 2, versions: 2, prompts: 0 }],
    ["prompt", (version) => `/chats/${version.chatId}/messages`, { prompt }, { chats: 1, versions: 1, prompts: 1 }],
    ["apply", (version) => `${versionPath(version)}/changes`, { changes }, { chats: 1, versions: 2, prompts: 0 }],
    ["restore", (version) => `${versionPath(version)}/restore`, {}, { chats: 1, versions: 2, prompts: 0 }],
  ];

  async function prepare([, pathOf, body, expected]: (typeof OPERATIONS)[number]) {
    const user = await stack.user();
    const path = pathOf((await user.import()).version);
    return {
      send: async (extra = {}) => keyed(user).send("POST", path, { ...body, ...extra }),
      assertDoneOnce: async () => assert.deepEqual(await census(user), expected),
    };
  }

  for (const operation of OPERATIONS) {
    it(`does one ${operation[0]} for requests that repeat or race, and refuses another body`, async () => {
      const { send, assertDoneOnce } = await prepare(operation);
      const [first, ...racing] = await Promise.all([send(), send(), send(), send()]);

      assert.ok(first.status < 300, JSON.stringify(first.body));
      for (const reply of [...racing, await send()]) assert.deepEqual(outcome(reply), outcome(first));
      assertRefused(await send({ title: "Other", instructions: "Other" }), 409, "idempotency_key_reused");
      await assertDoneOnce();
    });
  }

  it("is remembered across a crash", async () => {
    const prepared = await Promise.all(OPERATIONS.map(prepare));
    const sendAll = async () => (await Promise.all(prepared.map(({ send }) => send()))).map(outcome);
    const first = await sendAll();

    await stack.crash();
    assert.deepEqual(await sendAll(), first);
    for (const { assertDoneOnce } of prepared) await assertDoneOnce();
  });

  it("returns the first result even after the chat has changed", async () => {
    const user = await stack.user();
    const first = await keyed(user).post("/chats", { title: "First" });
    await user.patch(chatPath(first.chat), { title: "Renamed" });

    assert.deepEqual(await keyed(user).post("/chats", { title: "First" }), first);
    assert.deepEqual(each(await user.listChats(), "title"), ["Renamed"]);
  });

  it("adds one attempt for a repeated retry", async () => {
    const user = await stack.user();
    const { generation } = await user.finish(await user.start(script(refuse(400, "No"))), "failed");
    const retry = () => keyed(user).post(`${generationPath(generation)}/retry`);

    const first = await retry();
    await user.finish(generation, "failed");
    assert.deepEqual(await retry(), first);
    assert.equal((await user.finish(generation, "failed")).attempts.length, 2);
  });

  it("does not reveal or revive a chat that has been deleted since", async () => {
    const user = await stack.user();
    const create = () => keyed(user).send("POST", "/chats/imports", { source });
    await user.delete(chatPath((await create()).body.chat));

    assertMissing(await create());
    assert.deepEqual(await user.listChats(), []);
  });

  it("is not used up by a request that was refused", async () => {
    const user = await stack.user();
    assertInvalid(await keyed(user).send("POST", "/chats", { title: "" }), /title/);
    assert.equal((await keyed(user).post("/chats", { title: "Fixed" })).chat.title, "Fixed");
  });

  it("belongs to one user, and only matches itself", async () => {
    const user = await stack.user();
    const neighbour = await stack.user({ tenantId: user.scope.tenantId });
    const callers = [keyed(user), keyed(neighbour), keyed(user, "other"), user, user];

    const chats = await Promise.all(callers.map(async (caller) => (await caller.post("/chats", {})).chat));
    assert.equal(new Set(each(chats, "id")).size, callers.length);
  });
});

function assertTooMany(reply: Reply, code: string): void {
  assertRefused(reply, 429, code);
  assert.match(reply.headers.get("retry-after") ?? "", /^[1-9]\d*$/);
}

describe("the cap on active generations", () => {
  const tryToStart = (user: User) => user.send("POST", "/chats", { prompt: script(HANG).prompt });

  it("holds across chats when requests race, stores nothing for the refused, and spares other users", async () => {
    const user = await stack.user();
    const replies = await Promise.all(Array.from({ length: 5 }, () => tryToStart(user)));

    assert.deepEqual(each(replies, "status").sort(), [201, 201, 429, 429, 429]);
    assertTooMany(await tryToStart(user), "too_many_generations");
    assert.deepEqual(await census(user), { chats: 2, versions: 0, prompts: 2 });
    assert.equal((await tryToStart(await stack.user({ tenantId: user.scope.tenantId }))).status, 201);
  });

  it("frees a place as soon as a run succeeds, fails or is cancelled", async () => {
    const user = await stack.user();
    await user.start(script(HANG));

    await user.generate(script(DONE));
    await user.finish(await user.start(script(refuse(400, "No"))), "failed");
    await user.post(`${generationPath(await user.start(script(HANG)))}/cancel`);
    assert.equal((await tryToStart(user)).status, 201);
  });

  it("counts a retry, but not a prompt that was refused", async () => {
    const user = await stack.user();
    const { generation } = await user.finish(await user.start(script(tries(refuse(400, "No"), HANG))), "failed");
    for (const model of ["unknown", "unknown"]) await user.send("POST", "/chats", { prompt: "Hi", model });
    await user.start(script(HANG));
    await user.start(script(HANG));

    assertTooMany(await user.send("POST", `${generationPath(generation)}/retry`), "too_many_generations");
  });
});

describe("the rate limit", () => {
  const requestBurst = 200;
  before(() => stack.redeploy({ options: { limits: { requestBurst, requestsPerSecond: 1 } } }));

  it("allows a burst, then refuses that user alone until the allowance is back", async () => {
    const user = await stack.user();
    for (let count = 0; count < requestBurst; count++) await user.get("/capabilities");

    const more = await Promise.all(Array.from({ length: requestBurst / 2 }, () => user.send("GET", "/capabilities")));
    const refused = more.filter(({ status }) => status !== 200);
    assert.notEqual(refused.length, 0);
    for (const reply of refused) assertTooMany(reply, "rate_limited");
    await (await stack.user({ tenantId: user.scope.tenantId })).get("/chats");
    await until("requests pass again", async () => (await user.send("GET", "/chats")).status === 200);
  });
});
