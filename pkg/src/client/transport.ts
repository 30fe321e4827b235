import { decodeBlobs, EventStream, encodeBase64, send } from "../../wasm/client/client.js";

import { ConfigurationError, invalidResponse } from "./errors.ts";
import { Exchange } from "./exchange.ts";
import {
  baseUrlOf,
  type ClientOptions,
  headersOf,
  integer,
  type RequestOptions,
  type StreamOptions,
} from "./options.ts";

/** Each resolves once its wasm module is ready. */
export type Loaders = Record<"client" | "workspace", () => Promise<unknown>>;

export type Method = "GET" | "POST" | "PATCH" | "DELETE";

export interface Call extends RequestOptions {
  query?: object;
  /** Sent as JSON, in which a field named `bytes` becomes `base64`. A string is JSON already, and bytes are a ZIP. */
  body?: object | string;
  retries?: number;
}

const PREFERENCES = { full: undefined, minimal: "return=minimal", none: "entries=none" };

/** Hands the typed client's calls to wasm. */
export class Transport {
  readonly load: Loaders;
  readonly #options: ClientOptions;
  readonly #baseUrl: string;
  readonly #retries: number;

  constructor(load: Loaders, options: ClientOptions) {
    if (options.fetch !== undefined && typeof options.fetch !== "function") {
      throw new ConfigurationError("fetch must be a function.");
    }
    this.load = load;
    this.#options = options;
    this.#baseUrl = baseUrlOf(options);
    this.#retries = integer("retries", options.retries ?? 2, 0, 100);
  }

  /** The API's absolute address. */
  get server(): string {
    return new URL(this.#baseUrl, globalThis.location?.href).href;
  }

  async authorization(): Promise<string | null> {
    // A function that renews a token may itself need the network.
    return (await headersOf(this.#options).catch(() => undefined))?.get("authorization") ?? null;
  }

  /** A response whose body is the caller's to read. */
  download(path: string, call: Call = {}): Promise<Response> {
    return this.#send("GET", path, call, false);
  }

  #url(path: string): string {
    if (!this.#options.fetch && !globalThis.location && !URL.canParse(this.#baseUrl)) {
      throw new ConfigurationError(`Outside a browser, baseUrl must be an absolute URL. It is ${this.#baseUrl}.`);
    }
    return this.#baseUrl + path;
  }

  async #send(method: Method, path: string, call: Call, whole: boolean): Promise<Response> {
    await this.load.client();
    const { body, signal, entries = "full", retries = this.#retries } = call;
    const isArchive = body instanceof Uint8Array;
    const exchange = new Exchange(this.#options, {
      method,
      url: this.#url(path) + queryString(call.query),
      signal,
      whole,
      body: isArchive || typeof body === "string" ? (body as BodyInit) : JSON.stringify(body, withBase64),
      headers: {
        "content-type": body && (isArchive ? "application/zip" : "application/json"),
        "idempotency-key": method === "POST" ? (call.idempotencyKey ?? randomKey()) : undefined,
        prefer: PREFERENCES[entries],
      },
    });
    // A repeated DELETE would report 404 for its own success, and a repeated PATCH could undo a newer one.
    return send(exchange, method === "GET" || method === "POST" ? retries : 0);
  }

  async json<T>(method: Method, path: string, call: Call = {}): Promise<T> {
    const response = await this.#send(method, path, call, true);
    return response.json().catch(() => Promise.reject(invalidResponse(response, "JSON")));
  }

  async text(method: Method, path: string, call: Call): Promise<string> {
    return (await this.#send(method, path, call, true)).text();
  }

  async bytes(method: Method, path: string, call: Call): Promise<Uint8Array> {
    return new Uint8Array(await (await this.#send(method, path, call, true)).arrayBuffer());
  }

  /** For the methods whose last argument is the query and the signal together. */
  list<T>(path: string, { signal, ...query }: { signal?: AbortSignal } = {}): Promise<T> {
    return this.json("GET", path, { signal, query });
  }

  async blobs(path: string, call: Call): Promise<Map<string, Uint8Array>> {
    const response = await this.#send("POST", path, call, true);
    const blobs = decodeBlobs(new Uint8Array(await response.arrayBuffer()));
    if (!blobs) throw invalidResponse(response, "a list of blobs");
    return blobs;
  }

  async *events<Event>(path: string, options: StreamOptions = {}): AsyncGenerator<Event, void> {
    const { signal, after } = options;
    if (after !== undefined && !/^(0|[1-9]\d{0,18})$/.test(after)) {
      throw new ConfigurationError("after must be the cursor of an event.");
    }
    const retryMs = integer("retryMs", options.retryMs ?? 1000, 0, 60_000);
    const maxReconnects = integer("maxReconnects", options.maxReconnects ?? 100, 0, 100);
    const idleTimeoutMs = integer("idleTimeoutMs", options.idleTimeoutMs ?? 15_000, 1, 3_600_000);
    await this.load.client();

    const request = { method: "GET", url: this.#url(path), headers: { accept: "text/event-stream" } };
    const exchange = new Exchange(this.#options, { ...request, signal, idleTimeoutMs });
    const stream = new EventStream(exchange, after, retryMs, maxReconnects);
    try {
      for (let events: Event[] = await stream.next(); events; events = await stream.next()) {
        for (const event of events) {
          signal?.throwIfAborted();
          yield event;
        }
      }
    } catch (error) {
      throw signal?.aborted ? signal.reason : error;
    } finally {
      exchange.hangUp();
      stream.free();
    }
  }
}

function queryString(query: object = {}): string {
  const defined = Object.entries(query).filter(([, value]) => value !== undefined && value !== null);
  const pairs = defined.map(([name, value]) => [name, typeof value === "object" ? JSON.stringify(value) : `${value}`]);
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

function withBase64(_key: string, value: { bytes?: unknown } | null): unknown {
  if (!(value?.bytes instanceof Uint8Array)) return value;
  return { ...value, bytes: undefined, base64: encodeBase64(value.bytes) };
}

/** `crypto.randomUUID` is missing on pages that are not served over HTTPS. */
export function randomKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
