import type * as Wire from "../generated/wire.ts";
import { createWorkspace, type WorkspaceSource } from "../workspace/create.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { workspaces } from "../workspace/workspaces.ts";
import { chats } from "./chats.ts";
import { generations } from "./generations.ts";
import type { ClientOptions, RequestOptions } from "./options.ts";
import { type Loaders, Transport } from "./transport.ts";

export type VibyWebClient = ReturnType<typeof client>;

export interface Entry {
  /** A typed client for the API. It returns at once, and loads its wasm on first use. */
  createVibyWebClient(options?: ClientOptions): VibyWebClient;
  /** A workspace with no server and no storage. */
  createWorkspace(source: WorkspaceSource): Promise<Workspace>;
}

/** The package's functions for one runtime, given how it loads each wasm module. */
export function bind(loaders: Loaders): Entry {
  const load = { client: once(loaders.client), workspace: once(loaders.workspace) };
  return {
    createVibyWebClient: (options = {}) => client(new Transport(load, options), options.scope),
    createWorkspace: (source) => load.workspace().then(() => createWorkspace(source)),
  };
}

/** Overlapping calls share one load, and a load that fails is tried again. */
function once(load: () => Promise<unknown>): () => Promise<unknown> {
  let loading: Promise<unknown> | undefined;
  return () => {
    loading ??= load().catch((error) => {
      loading = undefined;
      throw error;
    });
    return loading;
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
