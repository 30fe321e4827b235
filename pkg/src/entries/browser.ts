import init from "../../wasm/client/client.js";
import { bind } from "../client/client.ts";

export * from "../client/index.ts";

export const { createVibyWebClient, createWorkspace } = bind(async () => {
  const url = new URL("../../wasm/client/client_bg.wasm", import.meta.url);
  try {
    await init({ module_or_path: url });
  } catch (cause) {
    throw new Error(`Could not load WebAssembly from ${url}. Check that the file is served there.`, { cause });
  }
});
