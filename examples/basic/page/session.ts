import { createVibyWebClient } from "viby-edge";

/** What the local sign-in answers. */
export interface Session {
  token: string;
  expiresInSeconds: number;
  model: string;
  scripted: boolean;
}

let current: { session: Session; renewAt: number } | undefined;

/** The current session, renewed when half of its time is up. */
export async function signIn(): Promise<Session> {
  if (current && Date.now() < current.renewAt) return current.session;
  const response = await fetch("/local/sign-in", { method: "POST" });
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  current = { session: body, renewAt: Date.now() + (body.expiresInSeconds * 1000) / 2 };
  return body;
}

export const viby = createVibyWebClient({
  // Called for every request and reconnection, so a stream may outlast any one token.
  headers: async () => ({ Authorization: `Bearer ${(await signIn()).token}` }),
});
