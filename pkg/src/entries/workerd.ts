import { initSync } from "../../wasm/client/client.js";
import module from "../../wasm/client/client_bg.wasm";
import { clientFactory } from "../client/client.ts";

export * from "../client/index.ts";

export const createVibyWebClient = clientFactory(async () => initSync({ module }));
