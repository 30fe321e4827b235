import init from "../../wasm/client/client.js";
import { bind } from "../client/client.ts";

export * from "../client/index.ts";

// A server bundler moves this module away from its files, or turns a path to one into a public URL.
// It always follows an import, so here the wasm comes inside a script.
export const { createVibyWebClient, createWorkspace } = bind(async () => {
  const { default: base64 } = await import("../../wasm/client/client_base64.js");
  return init({ module_or_path: Buffer.from(base64, "base64") });
});
