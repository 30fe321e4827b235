import initClient from "../../wasm/client/client.js";
import initWorkspace from "../../wasm/workspace/workspace.js";
import { bind } from "../client/client.ts";

export * from "../client/index.ts";

export const { createVibyWebClient, createWorkspace } = bind({
  client: () => load(initClient, new URL("../../wasm/client/client_bg.wasm", import.meta.url)),
  workspace: () => load(initWorkspace, new URL("../../wasm/workspace/workspace_bg.wasm", import.meta.url)),
});

async function load(init: (options: { module_or_path: URL }) => Promise<unknown>, url: URL): Promise<void> {
  try {
    await init({ module_or_path: url });
  } catch (cause) {
    throw new Error(`Could not load WebAssembly from ${url}. Check that the file is served there.`, { cause });
  }
}
