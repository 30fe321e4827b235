import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { type CryptoKey, exportJWK, generateKeyPair, type JWTHeaderParameters, SignJWT, UnsecuredJWT } from "jose";
import type { Scope } from "viby-edge/worker";
import { assertInvalid, assertRefused, type Json } from "../support/contract.ts";
import { utf8 } from "../support/files.ts";
import { json, serve } from "../support/loopback.ts";
import { DONE, script, writes } from "../support/scripts.ts";
import { JWT_SECRET, startStack } from "../support/stack.ts";
import { chatPath, generationPath, versionPath } from "../support/user.ts";
import { until } from "../support/wait.ts";

const APP = "https://app.example";
const basePath = "/custom/base";
const stack = await startStack({
  options: { basePath, framework: "astro", models: { fast: "openai-compatible/small" } },
  vars: { VIBY_ALLOWED_ORIGINS: `https://other.example, ${APP}` },
});
const { anonymous } = stack;

const inSeconds = (seconds: number) => Math.floor(Date.now() / 1000) + seconds;
const CLAIMS = { sub: "ada", tenant: "acme", iss: "https://issuer.example", aud: "viby", exp: inSeconds(3_600) };

const sign = (header: JWTHeaderParameters, key: CryptoKey | Uint8Array, claims: object = {}) =>
  new SignJWT({ ...CLAIMS, ...claims }).setProtectedHeader(header).sign(key);
const listWith = async (token: string | Promise<string>) =>
  anonymous.with({ authorization: `Bearer ${await token}` }).send("GET", "/chats");

/** Tests that tokens are refused: the given ones, and those with claims that no mode accepts. */
function refuses(signed: (claims: object) => Promise<string>, more: Record<string, () => string | Promise<string>>) {
  const tokens = {
    "that has expired": () => signed({ exp: inSeconds(-600) }),
    "with no expiry": () => signed({ exp: undefined }),
    "that is not yet valid": () => signed({ nbf: inSeconds(600) }),
    "with no user": () => signed({ sub: undefined }),
    "with no tenant": () => signed({ tenant: undefined }),
    "with an overlong user": () => signed({ sub: "u".repeat(256) }),
    "with NUL in its tenant": () => signed({ tenant: "a\0b" }),
    "that is unsigned": () => new UnsecuredJWT(CLAIMS).encode(),
    "that is not a JWT": () => "a.b.c",
    ...more,
  };
  for (const [flaw, token] of Object.entries(tokens)) {
    it(`refuses a token ${flaw}`, async () => assertRefused(await listWith(token()), 401, "unauthorized"));
  }
}

describe("a shared secret", () => {
  const signed = (claims: object) => sign({ alg: "HS256" }, utf8(JWT_SECRET), claims);

  it("takes the user from `sub` and the tenant from `tenant`", async () => {
    const chat = await (await stack.user({ tenantId: "acme", userId: "ada" })).createChat();
    assert.deepEqual((await listWith(signed({}))).body.chats, [chat]);
  });

  refuses(signed, { "signed with another secret": () => sign({ alg: "HS256" }, utf8(`${JWT_SECRET}!`)) });
});

describe("discovery", () => {
  it("reports health without auth, under the base path only", async () => {
    assert.deepEqual(await anonymous.get("/health"), { status: "ok" });
    assert.equal((await fetch(`${stack.origin}/api/viby/health`)).status, 404);
    assert.equal((await fetch(`${stack.api.url}ment/health`)).status, 404);
  });

  it("describes the framework and the models, but no key or address", async () => {
    const user = await stack.user();
    const capabilities = await user.get("/capabilities");

    assert.deepEqual([capabilities.framework, (await user.createChat()).framework], ["astro", "astro"]);
    assert.match(JSON.stringify(capabilities.models), /"default".*"fast"/);
    assert.doesNotMatch(JSON.stringify(capabilities), /scripted-key|127\.0\.0\.1/);
  });
});

describe("origins", () => {
  const preflight = (origin: string) =>
    anonymous
      .with({
        origin,
        "access-control-request-method": "PATCH",
        "access-control-request-headers": "authorization,content-type,idempotency-key,last-event-id,prefer",
      })
      .fetch("OPTIONS", "/chats/any");

  it("answers an allowed origin's preflight without auth", async () => {
    const { ok, headers } = await preflight(APP);

    assert.ok(ok);
    assert.equal(headers.get("access-control-allow-origin"), APP);
    assert.equal(headers.get("access-control-allow-credentials"), "true");
    assert.match(headers.get("access-control-allow-methods") ?? "", /PATCH/);
    for (const name of ["authorization", "content-type", "idempotency-key", "last-event-id", "prefer"]) {
      assert.ok(headers.get("access-control-allow-headers")?.toLowerCase().includes(name), name);
    }
  });

  it("lets an allowed origin read every kind of reply", async () => {
    const user = await stack.user();
    const { generation, version } = await user.generate(script(writes({ a: "a" }), DONE));
    const paths = [
      "/chats",
      "/chats/missing",
      `${versionPath(version)}/download`,
      `${generationPath(generation)}/events`,
    ];
    const replies = await Promise.all(paths.map((path) => user.with({ origin: APP }).send("GET", path)));

    for (const { headers } of [...replies, await anonymous.with({ origin: APP }).send("GET", "/chats")]) {
      assert.equal(headers.get("access-control-allow-origin"), APP);
      assert.match(headers.get("vary") ?? "", /origin/i);
      assert.match(headers.get("access-control-expose-headers") ?? "", /retry-after/i);
    }
  });

  it("takes writes from an allowed origin and from its own", async () => {
    const user = await stack.user();
    for (const origin of [APP, stack.origin]) await user.with({ origin }).post("/chats", {});
    assert.equal((await user.listChats()).length, 2);
  });

  it("refuses writes from any other origin, and does not let it read", async () => {
    const user = await stack.user();
    const chat = await user.createChat();

    for (const origin of ["https://else.example", `${APP}.else.example`, "http://app.example", "null"]) {
      const page = user.with({ origin });
      assertRefused(await page.send("POST", "/chats", {}), 403, "origin_not_allowed");
      assertRefused(await page.send("PATCH", chatPath(chat), { title: "Changed" }), 403, "origin_not_allowed");
      assertRefused(await page.send("DELETE", chatPath(chat)), 403, "origin_not_allowed");
      for (const { headers } of [await page.send("GET", "/chats"), await preflight(origin)]) {
        assert.equal(headers.get("access-control-allow-origin"), null);
      }
    }
    assert.deepEqual(await user.listChats(), [chat]);
  });
});

describe("forUser", () => {
  async function generateAs(scope: Scope, chat: Json): Promise<Json> {
    const body = JSON.stringify({ scope, chatId: chat.id, prompt: script(writes({ a: "a" }), DONE).prompt });
    return (await fetch(`${stack.origin}/host/generate`, { method: "POST", body })).json();
  }

  it("gives the host a client that acts as that user, with no token", async () => {
    const user = await stack.user();
    const { status, version } = await generateAs(user.scope, await user.createChat());

    assert.equal(status, "succeeded");
    assert.deepEqual(await user.files(version), { a: "a" });
  });

  it("keeps to that user's scope, and throws the client's errors", async () => {
    const user = await stack.user();
    const { thrown } = await generateAs({ ...user.scope, userId: "other" }, await user.createChat());
    assert.deepEqual(thrown, { name: "VibyApiClientError", status: 404, code: "not_found" });
  });
});

describe("a key set", async () => {
  const [rsa, ec, unlisted] = [
    await generateKeyPair("RS256"),
    await generateKeyPair("ES256"),
    await generateKeyPair("ES256"),
  ];
  const keys = [
    { ...(await exportJWK(rsa.publicKey)), kid: "rsa" },
    { ...(await exportJWK(ec.publicKey)), kid: "ec" },
  ];
  const issuer = await serve(json(200, { keys }));
  const vars = { VIBY_JWKS_URL: issuer.url, VIBY_JWT_ISSUER: CLAIMS.iss, VIBY_JWT_AUDIENCE: CLAIMS.aud };
  const signed = (claims: object) => sign({ alg: "ES256", kid: "ec" }, ec.privateKey, claims);

  const byUnlisted = () => sign({ alg: "ES256", kid: "unlisted" }, unlisted.privateKey);

  before(() => stack.redeploy({ options: { basePath }, vars: { ...vars, VIBY_JWT_SECRET: undefined } }));
  after(issuer.close);

  it("accepts RS256 and ES256, and fetches the keys once", async () => {
    assert.equal((await listWith(sign({ alg: "RS256", kid: "rsa" }, rsa.privateKey))).status, 200);
    assert.equal((await listWith(signed({}))).status, 200);
    assert.equal((await listWith(signed({ aud: ["other", CLAIMS.aud] }))).status, 200);
    assert.equal(issuer.requests.length, 1);
  });

  refuses(signed, {
    "from another issuer": () => signed({ iss: "https://else.example" }),
    "for another audience": () => signed({ aud: "other" }),
    "with no audience": () => signed({ aud: undefined }),
    "signed with another key": () => sign({ alg: "ES256", kid: "ec" }, unlisted.privateKey),
    "that names an unlisted key": byUnlisted,
    "that uses a public key as a shared secret": () => sign({ alg: "HS256", kid: "rsa" }, utf8(keys[0]?.n ?? "")),
  });

  it("picks up a key that the issuer adds, without a fetch for each request", async () => {
    keys.push({ ...(await exportJWK(unlisted.publicKey)), kid: "unlisted" });
    const fetches = issuer.requests.length;

    await until("the new key is accepted", async () => (await listWith(byUnlisted())).status === 200);
    assert.equal(issuer.requests.length, fetches + 1);
  });
});

describe("the host's own authenticate", () => {
  const session = (name: string) => anonymous.with({ cookie: `session=${name}` });

  before(() => stack.redeploy({ options: { basePath, cookieAuth: true } }));

  it("decides the scope, and adds its headers to every kind of reply", async () => {
    const ada = session("ada");
    const { chat, generation } = await ada.post("/chats", { prompt: script(DONE).prompt });

    for (const path of [chatPath(chat), "/chats/missing", `${generationPath(generation)}/events`]) {
      assert.deepEqual((await ada.send("GET", path)).headers.getSetCookie(), ["session=ada; HttpOnly"]);
    }
    assert.deepEqual((await session("bob").get("/chats")).chats, []);
  });

  it("replaces the built-in tokens", async () => {
    assertRefused(await (await stack.user()).send("GET", "/chats"), 401, "unauthorized");
  });

  it("can answer with a response of its own", async () => {
    const response = await session("expired").fetch("GET", "/chats");
    const got = [response.status, response.headers.get("x-sign-in"), await response.text()];
    assert.deepEqual(got, [403, "/login", "Sign in again"]);
  });

  it("leaks nothing when it throws", async () => {
    const reply = await session("broken").send("GET", "/chats");
    assertRefused(reply, 500, "internal_error");
    assert.doesNotMatch(reply.body.error, /hunter2/);
  });

  it("lets nobody in when it gives an empty user", async () => {
    assert.ok((await session("").send("GET", "/chats")).status >= 400);
  });
});

describe("a Worker that lacks a setting", () => {
  it("refuses a prompt when it has no model, and says what to set", async () => {
    await stack.redeploy({ options: { basePath }, vars: { VIBY_MODEL: undefined } });
    const user = await stack.user();

    assertInvalid(await user.send("POST", "/chats", { prompt: "Hi" }), /VIBY_MODEL/);
    assert.deepEqual(await user.listChats(), []);
  });

  it("refuses every caller when it has no auth, and says what to set", async () => {
    await stack.redeploy({ options: { basePath }, vars: { VIBY_JWT_SECRET: undefined } });
    for (const caller of [anonymous, await stack.user()]) {
      assertRefused(await caller.send("GET", "/chats"), 503, "auth_not_configured", /VIBY_JWT_SECRET/);
    }
  });
});
