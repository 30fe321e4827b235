import type * as Wire from "../generated/wire.ts";
import { createWorkspace, type WorkspaceSource } from "../workspace/create.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { workspaces } from "../workspace/workspaces.ts";
import { chats } from "./chats.ts";
import { generations } from "./generations.ts";
import type { ClientOptions, RequestOptions } from "./options.ts";
import { Transport } from "./transport.ts";

export type VibyWebClient = ReturnType<typeof client>;

export interface Entry {
  /** A typed client for the API. It returns at once, and loads its wasm on first use. */
  createVibyWebClient(options?: ClientOptions): VibyWebClient;
  /** A workspace with no server and no storage. */
  createWorkspace(source: WorkspaceSource): Promise<Workspace>;
}

/** The package's functions for one runtime, given how it loads the wasm. A load that fails is tried again. */
export function bind(load: () => Promise<unknown>): Entry {
  let loading: Promise<unknown> | undefined;
  async function ready(): Promise<void> {
    loading ??= load().catch((error) => {
      loading = undefined;
      throw error;
    });
    await loading;
  }
  return {
    createVibyWebClient: (options = {}) => client(new Transport(ready, options), options.scope),
    createWorkspace: (source) => ready().then(() => createWorkspace(source)),
  };
}

function client(api: Transport, scope: Wire.Scope | undefined) {
  return Object.freeze({
    chats: chats(api),
    generations: generations(api),
    workspaces: workspaces(api, scope),
    health: (options?: RequestOptions): Promise<Wire.Health> => api.json("GET", "/health", options),
    capabilities: (options?: RequestOptions): Promise<Wire.Capabilities> => api.json("GET", "/capabilities", options),
    openapi: (options?: RequestOptions): Promise<object> => api.json("GET", "/openapi.json", options),
  });
}
