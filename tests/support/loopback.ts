import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { LOOPBACK, listen } from "../../scripts/local/ports.ts";

export interface Received {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: string;
}

export type Answer = (response: ServerResponse, request: Received) => unknown;

/** A stand-in server on loopback. Its nth request gets the nth answer, and the last answer repeats. */
export async function serve(...answers: Answer[]) {
  const requests: Received[] = [];
  const server = createServer(async (incoming, response) => {
    const { method = "", url = "", headers } = incoming;
    const request = { method, url, headers, body: await text(incoming) };
    const answer = answers[Math.min(requests.length, answers.length - 1)];
    requests.push(request);
    await answer?.(response, request);
  });
  return {
    url: `http://${LOOPBACK}:${await listen(server)}`,
    requests,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

export function json(status: number, body: unknown, headers: Record<string, string> = {}) {
  return (response: ServerResponse) => {
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
  };
}

/** What follows a stream's frames: the response ends, the socket is cut, or it stays open. */
export type Ending = "end" | "destroy" | "hang";

export function eventStream(frames: string, ending: Ending) {
  return async (response: ServerResponse) => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    await new Promise((sent) => response.write(frames, sent));
    if (ending !== "hang") response[ending]();
  };
}
