import { readFile } from "node:fs/promises";
import init from "../../wasm/client/client.js";
import { bind } from "../client/client.ts";

export * from "../client/index.ts";

export const { createVibyWebClient, createWorkspace } = bind(async () =>
  init({ module_or_path: await readFile(new URL("../../wasm/client/client_bg.wasm", import.meta.url)) }),
);
