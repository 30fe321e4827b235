import { join } from "node:path";
import { prependToPath, ScriptError } from "../shell.js";
import { installFromConda } from "./cache.js";

/** Whether this Node can run wrangler, which needs 22.19, and TypeScript files. */
export function nodeIsRecent() {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  return (major > 22 || (major === 22 && minor >= 19)) && Boolean(process.features.typescript);
}

/** Gets a recent Node, puts it first on the PATH and returns its path. */
export async function installNode() {
  const bin = await installFromConda("node-24", "nodejs=24");
  // The second case is a Node that is recent enough, but has been told not to run TypeScript.
  if (!bin || process.execPath === join(bin, "node")) {
    throw new ScriptError(
      `These scripts need Node 22.19 or later, with type stripping on; this is ${process.version}. ` +
        "Install Node 24 from https://nodejs.org, or put micromamba on the PATH and set-up will fetch it.",
    );
  }
  prependToPath(bin);
  return join(bin, "node");
}
