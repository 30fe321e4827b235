import initClient from "../../wasm/client/client.js";
import initWorkspace from "../../wasm/workspace/workspace.js";
import { bind } from "../client/client.ts";

export * from "../client/index.ts";

// A server bundler moves this module away from its files, or turns a path to one into a public URL.
// It always follows an import, so here the wasm comes inside a script.
export const { createVibyWebClient, createWorkspace } = bind({
  client: () => import("../../wasm/client/client_base64.js").then(decode).then(initClient),
  workspace: () => import("../../wasm/workspace/workspace_base64.js").then(decode).then(initWorkspace),
});

function decode(script: { default: string }): { module_or_path: Uint8Array<ArrayBuffer> } {
  return { module_or_path: Buffer.from(script.default, "base64") };
}
