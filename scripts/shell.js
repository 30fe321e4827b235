import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { constants as access, accessSync } from "node:fs";
import { constants } from "node:os";
import { basename, delimiter, join } from "node:path";
import { root } from "./paths.js";
import { onShutDown } from "./shutdown.js";

/** A failure whose message tells the user all there is to know, so it is shown without a stack. */
export class ScriptError extends Error {}

export const isRoot = process.getuid?.() === 0;

/** @param {string} message */
export function say(message) {
  console.error(`viby: ${message}`);
}

/**
 * Runs a program at the root of the checkout, on this terminal.
 * @param {string} program
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env] Added to this process's variables.
 */
export async function exitCodeOf(program, args, env) {
  const child = spawn(program, args, { cwd: root, stdio: "inherit", env: { ...process.env, ...env } });
  const exited = once(child, "exit");
  onShutDown(async () => child.kill() && (await exited));
  const [code, signal] = await exited;
  return code ?? 128 + constants.signals[/** @type {NodeJS.Signals} */ (signal)];
}

/**
 * Like `exitCodeOf`, but throws unless the program succeeds.
 * @param {string} program
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 */
export async function run(program, args, env) {
  const code = await exitCodeOf(program, args, env);
  const command = [basename(program), ...args.slice(0, 1)].join(" ");
  if (code !== 0) throw new ScriptError(`\`${command}\` failed with exit code ${code}.`);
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
function isExecutable(path) {
  try {
    accessSync(path, access.X_OK);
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
