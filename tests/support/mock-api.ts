import type { TestContext } from "node:test";
import { createVibyWebClient } from "viby-edge";
import { type Answer, serve } from "./loopback.ts";

export type ClientOptions = NonNullable<Parameters<typeof createVibyWebClient>[0]>;

/** The real client, pointed at a stand-in API that lasts as long as the test. */
export async function mockApi(test: TestContext, answers: Answer[], options: ClientOptions = {}) {
  const { url, requests, close } = await serve(...answers);
  test.after(close);
  return {
    requests,
    client: createVibyWebClient({ baseUrl: `${url}/api`, ...options }),
    /** One header of each request so far. */
    sent: (header: string) => requests.map(({ headers }) => headers[header]),
  };
}

/** An event's frame. The generation's id is `g`. */
export function frame(cursor: number | bigint, type = "output.delta", data: object = {}): string {
  const event = { cursor: `${cursor}`, generationId: "g", attemptId: null, type, data };
  return `id: ${cursor}\nevent: ${type}\ndata: ${JSON.stringify(event)}\n\n`;
}

export const succeeded = (cursor: number | bigint) => frame(cursor, "generation.succeeded");

export const hangUp: Answer = (response) => response.destroy();

export const neverAnswer: Answer = () => {};
