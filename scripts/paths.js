import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** The root of the checkout. */
export const root = fileURLToPath(new URL("..", import.meta.url));

/** Where set-up keeps the tools that it installs. All of a user's checkouts share it. */
export const cacheDir = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "viby-edge");

/**
 * The absolute path of something in the checkout.
 * @param {string[]} segments
 */
export function inRepo(...segments) {
  return join(root, ...segments);
}
