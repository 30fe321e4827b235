import { type ClientOptions, headersOf } from "./options.ts";

export interface Outgoing {
  method: string;
  url: string;
  headers: Record<string, string | undefined>;
  body?: BodyInit;
  signal?: AbortSignal;
  /** Without one, a response may take as long as it likes. */
  idleTimeoutMs?: number;
  /** Reads the body as part of sending, so that a reply which is cut off counts as a network error. */
  whole?: boolean;
}

/** One request, which the wasm client may send many times. This is its hold on `fetch`, timers and signals. */
export class Exchange {
  readonly #client: ClientOptions;
  readonly #request: Outgoing;
  #connection = new AbortController();
  #response: Response | undefined;
  #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;

  constructor(client: ClientOptions, request: Outgoing) {
    this.#client = client;
    this.#request = request;
  }

  get isOffline(): boolean {
    return globalThis.navigator?.onLine === false;
  }

  async open(lastEventId?: string): Promise<Response> {
    this.#connection = new AbortController();
    this.#response = await this.#guard(this.#fetch(lastEventId));
    return this.#response;
  }

  async read(): Promise<Uint8Array | undefined> {
    this.#reader ??= this.#response?.body?.getReader();
    return this.#reader && (await this.#guard(this.#reader.read())).value;
  }

  hangUp(): void {
    this.#reader?.cancel().catch(() => {});
    this.#reader = undefined;
    this.#connection.abort();
  }

  async pause(millis: number): Promise<void> {
    const over = new AbortController();
    const waited = new Promise((resolve) => {
      const timer = setTimeout(resolve, millis);
      over.signal.addEventListener("abort", () => clearTimeout(timer));
      if (this.isOffline) globalThis.addEventListener("online", resolve, { signal: over.signal });
    });
    await this.#guard(waited, 0).finally(() => over.abort());
  }

  async #fetch(lastEventId: string | undefined): Promise<Response> {
    const { method, url, body, signal, idleTimeoutMs, whole } = this.#request;
    const { fetch = globalThis.fetch, credentials } = this.#client;
    const connection = AbortSignal.any([this.#connection.signal, ...(signal ? [signal] : [])]);
    signal?.throwIfAborted();
    const headers = await headersOf(this.#client);
    for (const [name, value] of Object.entries({ ...this.#request.headers, "last-event-id": lastEventId })) {
      if (value !== undefined) headers.set(name, value);
    }
    const init = { method, headers, body, signal: idleTimeoutMs ? connection : signal };
    const response = await fetch(url, credentials ? { ...init, credentials } : init);
    return whole && response.body ? new Response(await response.arrayBuffer(), response) : response;
  }

  /** Fails when the caller aborts or the time is up, even under a `fetch` that ignores its signal. */
  #guard<T>(work: Promise<T>, timeoutMs = this.#request.idleTimeoutMs): Promise<T> {
    const { signal } = this.#request;
    return new Promise((resolve, reject) => {
      const abort = () => settle(reject, signal?.reason);
      const expire = () => settle(reject, new Error(`The connection was silent for ${timeoutMs} ms.`));
      const timer = timeoutMs ? setTimeout(expire, timeoutMs) : undefined;
      function settle<V>(how: (value: V) => void, value: V): void {
        clearTimeout(timer);
        signal?.removeEventListener("abort", abort);
        how(value);
      }
      signal?.addEventListener("abort", abort);
      if (signal?.aborted) abort();
      work.then(
        (value) => settle(resolve, value),
        (error) => settle(reject, error),
      );
    });
  }
}
