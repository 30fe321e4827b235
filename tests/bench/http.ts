// node:http costs a fraction of what fetch does, and the bench shares its cores with the servers.
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { buffer } from "node:stream/consumers";

const SILENCE_LIMIT_MS = 120_000;

// Node and workerd both close a connection that idles for 5 s. Dropping it first avoids that race.
const KEEP_ALIVE = { keepAlive: true, timeout: 3000 };
const plain = { client: http, agent: new http.Agent(KEEP_ALIVE) };
const secure = { client: https, agent: new https.Agent(KEEP_ALIVE) };

export interface Call {
  method: "GET" | "POST";
  path: string;
  /** JSON, encoded beforehand so that encoding is never timed. */
  body?: Buffer;
  headers?: Record<string, string>;
  status: number;
}

export interface Reply {
  body: Buffer;
  /** From sending the request to reading the last byte of the body. */
  ms: number;
}

export const encode = (value: unknown): Buffer => Buffer.from(JSON.stringify(value));

export const decode = <T>(reply: Reply): T => JSON.parse(reply.body.toString());

/** One user's authenticated line to a server. */
export class Caller {
  readonly #baseUrl: string;
  readonly #authorization: string;

  constructor(baseUrl: string, token: string) {
    this.#baseUrl = baseUrl;
    this.#authorization = `Bearer ${token}`;
  }

  /** Sends a call and reads its whole reply. */
  async send(call: Call): Promise<Reply> {
    const start = performance.now();
    const response = await this.open(call);
    const chunks: Buffer[] = [];
    for await (const chunk of response) chunks.push(chunk);
    const ms = performance.now() - start;
    return { body: Buffer.concat(chunks), ms };
  }

  /** Resolves once the headers arrive; rejects on any status but the expected one. */
  async open({ method, path, body, headers, status }: Call): Promise<IncomingMessage> {
    const url = this.#baseUrl + path;
    const { client, agent } = url.startsWith("https:") ? secure : plain;
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const request = client.request(url, {
        agent,
        method,
        timeout: SILENCE_LIMIT_MS,
        headers: {
          authorization: this.#authorization,
          ...(body && { "content-type": "application/json" }),
          ...headers,
        },
      });
      request.on("response", resolve).on("error", reject);
      request.on("timeout", () => request.destroy(new Error(`${method} ${path} went silent`)));
      request.end(body);
    });
    if (response.statusCode === status) return response;
    const detail = (await buffer(response)).toString().slice(0, 300);
    throw new Error(`${method} ${path} gave ${response.statusCode}, not ${status}: ${detail}`);
  }
}
