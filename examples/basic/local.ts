// The Worker that `npm start` runs: the production one, plus a sign-in that asks for no password.
// Never deploy it. In a product, your own backend signs users in and issues their tokens.

import { signToken } from "../../scripts/local/token.ts";
import type { Session } from "./page/session.ts";
import viby from "./worker.ts";

export { VibyChat, VibyUser } from "./worker.ts";

interface LocalVars {
  VIBY_JWT_SECRET?: string;
  VIBY_JWT_ISSUER?: string;
  VIBY_JWT_AUDIENCE?: string;
  VIBY_MODEL: string;
  LOCAL_SCRIPTED_MODEL?: string;
}

const LOOPBACK_HOSTS = ["127.0.0.1", "localhost", "[::1]"];
const TOKEN_SECONDS = 15 * 60;

export default {
  scheduled: viby.scheduled,
  async fetch(request: Request, env: LocalVars): Promise<Response> {
    const url = new URL(request.url);
    if (url.pathname === "/local/sign-in" && request.method === "POST") return signIn(request, url, env);
    const isHealth = url.pathname === "/health";
    return uncompressed(await viby.fetch(isHealth ? new Request(new URL("/api/viby/health", url), request) : request));
  },
};

/** Wrangler gzips JSON as Cloudflare's edge would. On loopback that only takes time: more than making the reply does. */
function uncompressed(response: Response): Response {
  const copy = new Response(response.body, response);
  copy.headers.set("Content-Encoding", "identity");
  return copy;
}

async function signIn(request: Request, url: URL, env: LocalVars): Promise<Response> {
  // The origin keeps other sites out, and the host keeps out one whose DNS has been pointed here.
  if (request.headers.get("Origin") !== url.origin || !LOOPBACK_HOSTS.includes(url.hostname)) {
    return refuse(403, "origin_not_allowed", "Only the example's own page, opened on localhost, can sign in.");
  }
  if (!env.VIBY_JWT_SECRET) {
    const advice =
      "Tokens come from the issuer behind VIBY_JWKS_URL, so this page cannot sign itself in. Unset it to use the page.";
    return refuse(501, "sign_in_unavailable", advice);
  }

  const token = await signToken({
    secret: env.VIBY_JWT_SECRET,
    tenantId: "local",
    userId: "local",
    ttlSeconds: TOKEN_SECONDS,
    claims: { iss: env.VIBY_JWT_ISSUER, aud: env.VIBY_JWT_AUDIENCE },
  });
  const session: Session = {
    token,
    expiresInSeconds: TOKEN_SECONDS,
    model: env.VIBY_MODEL,
    scripted: Boolean(env.LOCAL_SCRIPTED_MODEL),
  };
  return Response.json(session, { headers: { "Cache-Control": "no-store" } });
}

function refuse(status: number, code: string, error: string): Response {
  return Response.json({ error, code }, { status });
}
