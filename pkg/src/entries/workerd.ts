import { initSync } from "../../wasm/client/client.js";
import module from "../../wasm/client/client_bg.wasm";
import { bind } from "../client/client.ts";

export * from "../client/index.ts";

export const { createVibyWebClient, createWorkspace } = bind(async () => initSync({ module }));
