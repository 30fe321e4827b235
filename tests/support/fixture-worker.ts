// A host application for the tests. Its options come from a variable, so that one entry serves every stack.
// @ts-expect-error Only workerd has this module.
import { env } from "cloudflare:workers";
import { createVibyWorker, type Scope } from "viby-edge/worker";

export { VibyChat, VibyUser } from "viby-edge/worker";

const { cookieAuth, ...options } = JSON.parse(env.FIXTURE_OPTIONS);

/** A stand-in for a host's session look-up: the cookie simply names the user. */
async function authenticate(request: Request) {
  const userId = request.headers.get("cookie")?.match(/^session=(.*)$/)?.[1];
  if (userId === undefined) return null;
  if (userId === "expired") return new Response("Sign in again", { status: 403, headers: { "x-sign-in": "/login" } });
  if (userId === "broken") throw new Error("session store password is hunter2");
  return { scope: { tenantId: "host", userId }, headers: { "set-cookie": `session=${userId}; HttpOnly` } };
}

const viby = createVibyWorker(cookieAuth ? { ...options, authenticate } : options);

/** What a host's own route might do through `forUser`. */
async function generateInProcess(request: Request): Promise<Response> {
  const { scope, chatId, prompt }: { scope: Scope; chatId: string; prompt: string } = await request.json();
  const client = viby.forUser(scope);
  try {
    const { generation } = await client.chats.messages.create(chatId, { prompt });
    return Response.json(await client.generations.wait(generation.id));
  } catch (error) {
    const { name, status, code } = error as Error & { status?: number; code?: string };
    return Response.json({ thrown: { name, status, code } });
  }
}

async function listBucket(prefix: string): Promise<Response> {
  const { objects } = await env.VIBY_BUCKET.list({ prefix });
  return Response.json(objects.map((object: { key: string }) => object.key));
}

export default {
  ...viby,
  fetch(request: Request) {
    const { pathname, searchParams } = new URL(request.url);
    if (pathname === "/host/generate") return generateInProcess(request);
    if (pathname === "/host/bucket") return listBucket(searchParams.get("prefix") ?? "");
    return viby.fetch(request);
  },
};
