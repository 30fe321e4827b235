import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { streamTurn } from "./chat-completions.ts";
import { readConversation, type ScriptedReply, type ScriptedRequest } from "./script.ts";

export interface ScriptedModelOptions {
  /** Decides each reply. If it throws, the caller gets a 400 with the error's message. */
  respond(request: ScriptedRequest): ScriptedReply | Promise<ScriptedReply>;
  /** By default, any free port. */
  port?: number;
}

export interface ScriptedModel {
  /** The value for `OPENAI_BASE_URL`. It ends in `/v1`. */
  url: string;
  /** Every request so far, oldest first. */
  requests: ScriptedRequest[];
  /** Stops listening, and cuts the replies under way. */
  close(): Promise<void>;
}

/**
 * Starts a stand-in for a language model: a script on loopback that speaks streaming Chat
 * Completions. Point a Worker at it with `VIBY_MODEL=openai-compatible/scripted` and `OPENAI_BASE_URL`.
 */
export async function startScriptedModel({ respond, port = 0 }: ScriptedModelOptions): Promise<ScriptedModel> {
  const requests: ScriptedRequest[] = [];

  const server = createServer({ noDelay: true }, async (incoming, response) => {
    if (incoming.method !== "POST" || incoming.url !== "/v1/chat/completions") {
      return refuse(response, 404, "The scripted model only serves POST /v1/chat/completions.");
    }
    try {
      const request = await readRequest(incoming, response);
      requests.push(request);
      const reply = await respond(request);
      await ("raw" in reply ? reply.raw(response) : streamTurn(response, request, reply));
    } catch (error) {
      // A 400 is not retried, so a mistake in a script shows at once.
      if (response.headersSent) response.destroy();
      else refuse(response, 400, `The scripted model failed: ${error}`);
    }
  });
  // Node's default of 5 s would race with callers that reuse a connection between steps.
  server.keepAliveTimeout = 0;
  await once(server.listen(port, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

async function readRequest(incoming: IncomingMessage, response: ServerResponse): Promise<ScriptedRequest> {
  const hangUp = new AbortController();
  response.once("close", () => response.writableEnded || hangUp.abort());
  const body = (await json(incoming)) as ScriptedRequest["body"];
  const { messages } = body;
  return { body, headers: incoming.headers, messages, signal: hangUp.signal, ...readConversation(messages) };
}

function refuse(response: ServerResponse, status: number, message: string): void {
  response.writeHead(status, { "content-type": "application/json" });
  response.end(JSON.stringify({ error: { message, type: "invalid_request_error" } }));
}
