import { existsSync, readFileSync } from "node:fs";
import { exclusively } from "../lock.js";
import { inRepo, root } from "../paths.js";
import { run, say } from "../shell.js";

/** @typedef {Record<string, { version?: string, optional?: boolean }>} LockedPackages */

/** Runs `npm ci`, unless `node_modules` already holds what the lock file names. */
export async function installPackages() {
  await exclusively(root, "packages", async () => {
    if (packagesAreCurrent()) return;
    say("Installing npm packages.");
    // No dependency needs its install script, and our own `prepare` would build ahead of its turn.
    await run("npm", ["ci", "--ignore-scripts", "--include=dev", "--include=optional", "--no-audit", "--no-fund"]);
  });
}

function packagesAreCurrent() {
  // npm writes its record of the tree last, so an install that was cut short has none.
  const record = inRepo("node_modules/.package-lock.json");
  if (!existsSync(record)) return false;
  const installed = readPackages(record);
  return Object.entries(readPackages(inRepo("package-lock.json"))).every(([path, { version, optional }]) => {
    const present = installed[path];
    // The empty path is this package, and optional ones are mostly binaries for other platforms.
    return present ? present.version === version : path === "" || optional;
  });
}

/**
 * @param {string} lockFile
 * @returns {LockedPackages}
 */
function readPackages(lockFile) {
  return JSON.parse(readFileSync(lockFile, "utf8")).packages;
}
