import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { root } from "./paths.js";

/** A failure whose message tells the user all there is to know, so it is shown without a stack. */
export class ScriptError extends Error {}

export const isRoot = process.getuid?.() === 0;

/** @type {Set<import("node:child_process").ChildProcess>} */
const running = new Set();
process.on("exit", () => {
  for (const child of running) child.kill();
});

/** @param {string} message */
export function say(message) {
  console.error(`viby: ${message}`);
}

/**
 * Runs a program at the root of the checkout, on this terminal, and throws if it fails.
 * @param {string} program
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env] Added to this process's variables.
 */
export async function run(program, args, env) {
  const child = spawn(program, args, { cwd: root, stdio: "inherit", env: { ...process.env, ...env } });
  running.add(child);
  const [code, signal] = await once(child, "exit").finally(() => running.delete(child));
  if (code !== 0) {
    const command = [basename(program), ...args.slice(0, 1)].join(" ");
    throw new ScriptError(`\`${command}\` failed (${signal ?? `exit code ${code}`}).`);
  }
}

/**
 * What a program prints, or undefined if it is missing or fails.
 * @param {string} program
 * @param {string[]} args
 */
export function outputOf(program, args) {
  const { status, stdout } = spawnSync(program, args, { cwd: root, encoding: "utf8" });
  return status === 0 ? stdout.trim() : undefined;
}

/** @param {string} path */
export function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/**
 * Finds a program on the PATH, then in `otherFolders`.
 * @param {string} name
 * @param {string[]} [otherFolders]
 */
export function which(name, otherFolders = []) {
  const folders = [...(process.env.PATH ?? "").split(delimiter).filter(Boolean), ...otherFolders];
  return folders.map((folder) => join(folder, name)).find(isExecutable);
}

/** @param {string} folder */
export function prependToPath(folder) {
  process.env.PATH = `${folder}${delimiter}${process.env.PATH}`;
}
