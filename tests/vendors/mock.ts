import { pipeline } from "node:stream/promises";
import { after } from "node:test";
import { LLMock } from "@copilotkit/aimock";
import { serve } from "../support/loopback.ts";

export const API_KEY = "a-key-for-the-mock";

/**
 * Starts aimock, a third party's stand-in for the vendors, until the calling file's tests end.
 * Its own journal rewrites every request into one format, so a relay in front keeps the bytes that were sent.
 */
export async function startMock() {
  const mock = new LLMock({ host: "127.0.0.1", port: 0, strict: true, chunkSize: 7, auth: { apiKeys: [API_KEY] } });
  await mock.start();
  const relay = await serve(async (response, { method, url, headers, body }) => {
    const answer = await fetch(mock.url + url, { method, headers: headers as Record<string, string>, body });
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    // The Worker may hang up as soon as it has read the last event.
    await pipeline(answer.body ?? [], response).catch(() => {});
  });
  after(() => {
    relay.close();
    return mock.stop();
  });
  return {
    mock,
    url: relay.url,
    /** The bodies of the requests for one model, in order. */
    bodies: (model: string) =>
      relay.requests.map(({ body }) => body).filter((body) => JSON.parse(body).model === model),
  };
}
