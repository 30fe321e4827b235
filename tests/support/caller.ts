import assert from "node:assert/strict";
import type { Contract, Json, Reply } from "./contract.ts";
import { PATIENCE_MS } from "./wait.ts";

export interface Api {
  /** The API's base URL. */
  url: string;
  contract: Contract;
}

/** Plain HTTP against the API. Every reply that it reads is checked against the OpenAPI document. */
export class Caller {
  readonly api: Api;
  readonly headers: Record<string, string>;

  constructor(api: Api, headers: Record<string, string> = {}) {
    this.api = api;
    this.headers = headers;
  }

  /** The same caller with more headers. */
  with(headers: Record<string, string>): Caller {
    return new Caller(this.api, { ...this.headers, ...headers });
  }

  /** Leaves the response unread and unchecked. Strings, bytes and streams go as they are; the rest as JSON. */
  fetch(method: string, path: string, body?: unknown): Promise<Response> {
    const raw = typeof body === "string" || body instanceof Uint8Array || body instanceof ReadableStream;
    return fetch(this.api.url + path, {
      method,
      headers: { ...(body === undefined ? {} : { "content-type": "application/json" }), ...this.headers },
      body: raw ? body : JSON.stringify(body),
      duplex: "half",
      signal: AbortSignal.timeout(2 * PATIENCE_MS),
    } as RequestInit);
  }

  async send(method: string, path: string, body?: unknown): Promise<Reply> {
    const response = await this.fetch(method, path, body);
    const { status, headers } = response;
    const bytes = new Uint8Array(await response.arrayBuffer());
    const isJson = headers.get("content-type")?.startsWith("application/json");
    const reply = { status, headers, bytes, body: isJson ? JSON.parse(Buffer.from(bytes).toString()) : undefined };
    this.api.contract.checkReply(method, path, reply);
    return reply;
  }

  get = (path: string) => this.#succeed("GET", path);
  post = (path: string, body?: unknown) => this.#succeed("POST", path, body);
  patch = (path: string, body: unknown) => this.#succeed("PATCH", path, body);
  delete = (path: string, body?: unknown) => this.#succeed("DELETE", path, body);

  /** Follows `nextCursor` to the end, and gives the `field` of each page. */
  async pages(path: string, field: string): Promise<Json[][]> {
    const pages = [await this.get(path)];
    while (pages.at(-1).nextCursor !== null) {
      pages.push(await this.get(`${path}${path.includes("?") ? "&" : "?"}after=${pages.at(-1).nextCursor}`));
    }
    return pages.map((page) => page[field]);
  }

  async #succeed(method: string, path: string, body?: unknown): Promise<Json> {
    const reply = await this.send(method, path, body);
    if (reply.status >= 300) assert.fail(`${method} ${path} answered ${reply.status} ${JSON.stringify(reply.body)}`);
    return reply.body;
  }
}
