import assert from "node:assert/strict";
import { describe, it } from "node:test";
import type { Caller } from "../support/caller.ts";
import { assertMissing, assertRefused, type Json, type Route } from "../support/contract.ts";
import { filesSource, LOGO, PROJECT, sha256 } from "../support/files.ts";
import { DONE, refuse, script } from "../support/scripts.ts";
import { startStack } from "../support/stack.ts";
import { chatPath, generationPath, type User, versionPath } from "../support/user.ts";

const stack = await startStack();

type Ids = Record<"chatId" | "messageId" | "versionId" | "artifactId" | "generationId", string>;

/** A valid request for a route, and the status that its owner gets. */
interface Sample {
  status: number;
  body?: object;
  chatIdIn?: "query" | "body";
  needs?: "no auth" | "a deleted chat";
  /** The reply stays open, so only its head can be judged. */
  endless?: true;
}

const { prompt } = script(DONE);
const CHAT = "/chats/{chatId}";
const VERSION = `${CHAT}/versions/{versionId}`;
const GENERATION = "/generations/{generationId}";

const SAMPLES: Record<string, Sample> = {
  "GET /health": { status: 200, needs: "no auth" },
  "GET /openapi.json": { status: 200, needs: "no auth" },
  "GET /capabilities": { status: 200 },
  "GET /chats": { status: 200 },
  "POST /chats": { status: 201, body: {} },
  "POST /chats/imports": { status: 201, body: { source: filesSource(PROJECT) } },
  "POST /chats/purge": { status: 200 },
  [`GET ${CHAT}`]: { status: 200 },
  [`PATCH ${CHAT}`]: { status: 200, body: { title: "Changed" } },
  [`DELETE ${CHAT}`]: { status: 200 },
  [`POST ${CHAT}/restore`]: { status: 200, needs: "a deleted chat" },
  [`POST ${CHAT}/blobs`]: { status: 200, body: { checksums: [sha256(LOGO)] } },
  [`POST ${CHAT}/commits`]: {
    status: 201,
    body: { baseVersionId: null, changes: [{ type: "write", path: "new.txt", content: "" }] },
  },
  [`GET ${CHAT}/feed`]: { status: 200, endless: true },
  [`GET ${CHAT}/messages`]: { status: 200 },
  [`POST ${CHAT}/messages`]: { status: 202, body: { prompt } },
  [`GET ${CHAT}/messages/{messageId}`]: { status: 200 },
  [`GET ${CHAT}/versions`]: { status: 200 },
  [`GET ${VERSION}`]: { status: 200 },
  [`GET ${VERSION}/diff`]: { status: 200 },
  [`GET ${VERSION}/changes`]: { status: 200 },
  [`POST ${VERSION}/changes`]: { status: 201, body: { changes: [{ type: "delete", path: "index.html" }] } },
  [`POST ${VERSION}/restore`]: { status: 201 },
  [`POST ${VERSION}/fork`]: { status: 201 },
  [`POST ${VERSION}/messages`]: { status: 202, body: { prompt } },
  [`GET ${VERSION}/download`]: { status: 200 },
  [`GET ${VERSION}/artifacts/{artifactId}`]: { status: 200 },
  "POST /versions/{versionId}/iterations": { status: 202, body: { prompt }, chatIdIn: "body" },
  "GET /versions/{versionId}/download": { status: 200, chatIdIn: "query" },
  [`GET ${GENERATION}`]: { status: 200 },
  [`GET ${GENERATION}/events`]: { status: 200 },
  [`GET ${GENERATION}/events/page`]: { status: 200 },
  [`POST ${GENERATION}/cancel`]: { status: 200 },
  [`POST ${GENERATION}/retry`]: { status: 202 },
  [`POST ${GENERATION}/resume`]: { status: 202 },
};

const nameOf = ({ method, template }: Route) => `${method} ${template}`;

/** A chat with one of everything. Its generation has failed, so that it can be retried. */
async function furnish(user: User): Promise<Ids> {
  const { chat, version } = await user.import();
  const { generation } = await user.finish(await user.start(script(refuse(400, "No")), chat), "failed");
  const { entries } = await user.get(versionPath(version));
  return {
    chatId: chat.id,
    versionId: version.id,
    generationId: generation.id,
    artifactId: entries.find((entry: Json) => entry.artifactId).artifactId,
    messageId: (await user.get(chatPath(chat))).messages[0].id,
  };
}

function fill(route: Route, ids: Ids): [method: string, path: string, body?: object] {
  const { body, chatIdIn } = SAMPLES[nameOf(route)] as Sample;
  const path = route.template.replace(/\{(\w+)\}/g, (_, name: keyof Ids) => ids[name]);
  const query = chatIdIn === "query" ? `?chatId=${ids.chatId}` : "";
  return [route.method, path + query, chatIdIn === "body" ? { ...body, chatId: ids.chatId } : body];
}

const request = (caller: Caller, route: Route, ids: Ids) => caller.send(...fill(route, ids));

it("has a sample for each route of the OpenAPI document", () => {
  assert.deepEqual(stack.api.contract.routes.map(nameOf).sort(), Object.keys(SAMPLES).sort());
});

describe("each route answers its owner and nobody else", () => {
  for (const route of stack.api.contract.routes) {
    it(nameOf(route), async () => {
      const { status, needs, endless } = SAMPLES[nameOf(route)] as Sample;
      const owner = await stack.user();
      const ids = await furnish(owner);
      if (needs === "a deleted chat") await owner.delete(`/chats/${ids.chatId}`);

      const anonymous = await request(stack.anonymous, route, ids);
      if (needs === "no auth") assert.equal(anonymous.status, status);
      else assertRefused(anonymous, 401, "unauthorized");

      const { tenantId, userId } = owner.scope;
      const params = route.template.match(/(?<=\{)\w+/g) ?? [];
      for (const stranger of params.length > 0 ? [{ tenantId }, { userId }] : []) {
        assertMissing(await request(await stack.user(stranger), route, ids));
      }
      for (const param of params) {
        for (const id of [crypto.randomUUID(), "not-an-id", "%00", "x".repeat(3_000)]) {
          assertMissing(await request(owner, route, { ...ids, [param]: id }));
        }
      }
      const reply = await (endless ? owner.fetch(...fill(route, ids)) : request(owner, route, ids));
      assert.equal(reply.status, status);
      if (reply instanceof Response) await reply.body?.cancel();
    });
  }
});

describe("scope", () => {
  it("lists only the caller's chats", async () => {
    const owner = await stack.user();
    await owner.createChat();

    for (const stranger of [{ tenantId: owner.scope.tenantId }, { userId: owner.scope.userId }]) {
      assert.deepEqual(await (await stack.user(stranger)).listChats(), []);
    }
  });

  it("keeps apart scopes whose ids join to the same text", async () => {
    for (const separator of ["", ":", "/", "|", "\n", '","', "é😀"]) {
      const owner = await stack.user({ tenantId: `a${separator}b`, userId: "c" });
      const stranger = await stack.user({ tenantId: "a", userId: `b${separator}c` });
      const create = (user: User) => user.with({ "idempotency-key": "same" }).post("/chats", {});
      const [theirs, mine] = [await create(owner), await create(stranger)];

      assert.notEqual(mine.chat.id, theirs.chat.id);
      assertMissing(await stranger.send("GET", chatPath(theirs.chat)));
    }
  });

  it("does not reach one chat's contents through another chat", async () => {
    const user = await stack.user();
    const [first, second] = [await furnish(user), await furnish(user)];
    const nested = stack.api.contract.routes.filter(({ template }) => /\{(versionId|messageId)\}/.test(template));

    for (const route of nested) assertMissing(await request(user, route, { ...first, chatId: second.chatId }));
    assertMissing(await user.send("GET", generationPath({ id: first.versionId })));
    assertMissing(await user.send("GET", chatPath({ id: first.generationId })));
  });
});

describe("routing", () => {
  it("answers 404 to an unknown route and 405 to an unknown method", async () => {
    const user = await stack.user();
    assertMissing(await user.send("GET", "/nothing"));

    const reply = await user.send("PUT", "/chats", {});
    assertRefused(reply, 405, "method_not_allowed");
    assert.deepEqual(reply.headers.get("allow")?.split(/,\s*/).sort(), ["GET", "POST"]);
  });

  it("ignores empty segments and decodes the others", async () => {
    const user = await stack.user();
    const chat = await user.createChat();
    assert.deepEqual((await user.get(`//chats//${chat.id.replaceAll("-", "%2D")}/`)).chat, chat);
  });
});
