import { join } from "node:path";
import { prependToPath, ScriptError } from "../shell.js";
import { installFromConda } from "./cache.js";

/**
 * Whether this Node is at least `version`, and runs TypeScript files.
 * @param {string} version
 */
export function nodeIsAtLeast(version) {
  const isRecent = process.versions.node.localeCompare(version, "en", { numeric: true }) >= 0;
  return isRecent && Boolean(process.features.typescript);
}

/**
 * Gets Node 24, puts it first on the PATH and returns its path.
 * @param {string} needed The oldest version that would have done, to name if this fails.
 */
export async function installNode(needed) {
  const bin = await installFromConda("node-24", "nodejs=24");
  // The second case is a Node that is recent enough, but has been told not to run TypeScript.
  if (!bin || process.execPath === join(bin, "node")) {
    throw new ScriptError(
      `This needs Node ${needed} or later, with type stripping on; this is ${process.version}. ` +
        "Install Node 24 from https://nodejs.org, or put micromamba on the PATH and set-up will fetch it.",
    );
  }
  prependToPath(bin);
  return join(bin, "node");
}
