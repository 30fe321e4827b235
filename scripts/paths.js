import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** The root of the checkout. */
export const root = fileURLToPath(new URL("..", import.meta.url));

/** Where set-up keeps the tools that it installs. All of a user's checkouts share it. */
export const cacheDir = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "viby-edge");

/**
 * The path of a program that a dependency provides.
 * @param {string} name
 */
export function npmBin(name) {
  return inRepo("node_modules/.bin", name);
}

/**
 * The absolute path of something in the checkout.
 * @param {string[]} segments
 */
export function inRepo(...segments) {
  return join(root, ...segments);
}
