import { initSync as initClient } from "../../wasm/client/client.js";
import client from "../../wasm/client/client_bg.wasm";
import { initSync as initWorkspace } from "../../wasm/workspace/workspace.js";
import workspace from "../../wasm/workspace/workspace_bg.wasm";
import { bind } from "../client/client.ts";

export * from "../client/index.ts";

export const { createVibyWebClient, createWorkspace } = bind({
  client: async () => initClient({ module: client }),
  workspace: async () => initWorkspace({ module: workspace }),
});
