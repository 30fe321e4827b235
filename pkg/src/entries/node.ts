import { readFile } from "node:fs/promises";
import init from "../../wasm/client/client.js";
import { clientFactory } from "../client/client.ts";

export * from "../client/index.ts";

export const createVibyWebClient = clientFactory(async () =>
  init({ module_or_path: await readFile(new URL("../../wasm/client/client_bg.wasm", import.meta.url)) }),
);
