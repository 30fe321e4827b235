import type * as Wire from "../generated/wire.ts";
import { chats } from "./chats.ts";
import { generations } from "./generations.ts";
import type { ClientOptions, RequestOptions } from "./options.ts";
import { Transport } from "./transport.ts";

export type VibyWebClient = ReturnType<typeof client>;

/** Makes `createVibyWebClient` for one runtime, given how it loads the wasm. A load that fails is tried again. */
export function clientFactory(load: () => Promise<unknown>): (options?: ClientOptions) => VibyWebClient {
  let loading: Promise<unknown> | undefined;
  async function ready(): Promise<void> {
    loading ??= load().catch((error) => {
      loading = undefined;
      throw error;
    });
    await loading;
  }
  return (options = {}) => client(new Transport(ready, options));
}

function client(api: Transport) {
  return Object.freeze({
    chats: chats(api),
    generations: generations(api),
    health: (options?: RequestOptions): Promise<Wire.Health> => api.json("GET", "/health", options),
    capabilities: (options?: RequestOptions): Promise<Wire.Capabilities> => api.json("GET", "/capabilities", options),
    openapi: (options?: RequestOptions): Promise<object> => api.json("GET", "/openapi.json", options),
  });
}
