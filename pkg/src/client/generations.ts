import type * as Wire from "../generated/wire.ts";
import { path, type RequestOptions, type StreamOptions } from "./options.ts";
import type { Transport } from "./transport.ts";
import type { PageOptions } from "./versions.ts";

/** How a generation ended. One that changed nothing succeeds with no version. */
export type Outcome = { generation: Wire.Generation } & (
  | { status: "succeeded"; version: Wire.Version | null }
  | { status: "failed"; version: null; error: string }
  | { status: "cancelled"; version: null; reason: string }
);

export function generations(api: Transport) {
  const at = (generationId: string) => path`/generations/${generationId}`;

  async function wait(route: string, options: StreamOptions): Promise<Outcome> {
    let { after } = options;
    for (;;) {
      for await (const event of api.events<Wire.GenerationEvent>(`${route}/events`, { ...options, after }))
        after = event.cursor;
      const { generation, version } = await api.json<Wire.GenerationDetail>("GET", route, { signal: options.signal });
      const { status, error } = generation;
      if (status === "succeeded") return { status, generation, version };
      if (status === "failed") return { status, generation, version: null, error: error ?? "" };
      if (status === "cancelled") return { status, generation, version: null, reason: error ?? "" };
      // It was retried or resumed since the stream ended.
    }
  }

  return Object.freeze({
    get: (generationId: string, options?: RequestOptions): Promise<Wire.GenerationDetail> =>
      api.json("GET", at(generationId), options),

    /** Every event once and in order, across dropped connections, to the end. Leaving early does not cancel. */
    stream: (generationId: string, options?: StreamOptions): AsyncGenerator<Wire.GenerationEvent, void> =>
      api.events(`${at(generationId)}/events`, options),

    events: (generationId: string, query?: PageOptions): Promise<Wire.EventPage> =>
      api.list(`${at(generationId)}/events/page`, query),

    /** Resolves when the generation has ended, however it ended. */
    wait: (generationId: string, options: StreamOptions = {}): Promise<Outcome> => wait(at(generationId), options),

    /** Stops the generation and its model call. Its staged files are kept for `resume`. */
    cancel: (generationId: string, reason?: string, options?: RequestOptions): Promise<Wire.GenerationReply> =>
      api.json("POST", `${at(generationId)}/cancel`, { ...options, body: { reason } }),

    /** Starts a failed or cancelled generation over. */
    retry: (generationId: string, options?: RequestOptions): Promise<Wire.GenerationReply> =>
      api.json("POST", `${at(generationId)}/retry`, { ...options, body: {} }),

    /** Goes on with a failed or cancelled generation, from its staged files. */
    resume: (generationId: string, options?: RequestOptions): Promise<Wire.GenerationReply> =>
      api.json("POST", `${at(generationId)}/resume`, { ...options, body: {} }),
  });
}
