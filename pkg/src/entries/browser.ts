import init from "../../wasm/client/client.js";
import { clientFactory } from "../client/client.ts";

export * from "../client/index.ts";

/** A typed client for the API. It returns at once, and loads its wasm on first use. */
export const createVibyWebClient = clientFactory(async () => {
  const url = new URL("../../wasm/client/client_bg.wasm", import.meta.url);
  try {
    await init({ module_or_path: url });
  } catch (cause) {
    throw new Error(`Could not load WebAssembly from ${url}. Check that the file is served there.`, { cause });
  }
});
