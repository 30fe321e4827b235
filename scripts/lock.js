import { createHash } from "node:crypto";
import { once } from "node:events";
import { realpathSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { say } from "./shell.js";

/**
 * Takes the lock on a folder, unless `timeoutMs` passes first. The lock is a listening socket, so
 * unlike a lock file it ends with its process, however that dies.
 * @param {string} folder
 * @param {string} purpose Locks for different purposes do not exclude each other.
 * @param {number} timeoutMs
 * @returns {Promise<(() => void) | undefined>} The function that releases it.
 */
export async function tryLock(folder, purpose, timeoutMs) {
  const key = createHash("sha256").update(realpathSync(folder)).digest("hex").slice(0, 16);
  const name = `viby-${purpose}-${key}`;
  const address = process.platform === "linux" ? `\0${name}` : join(tmpdir(), name);

  for (const deadline = Date.now() + timeoutMs; ; await sleep(100)) {
    const server = createServer((socket) => socket.destroy()).unref();
    try {
      await once(server.listen(address), "listening");
      return () => server.close();
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EADDRINUSE") throw error;
    }
    if (process.platform !== "linux" && (await removeIfAbandoned(address))) continue;
    if (Date.now() >= deadline) return undefined;
  }
}

/**
 * Does set-up work on a folder, once no other process is doing the same.
 * @template T
 * @param {string} folder
 * @param {string} purpose
 * @param {() => Promise<T>} work
 */
export async function exclusively(folder, purpose, work) {
  let release = await tryLock(folder, purpose, 2000);
  if (!release) say(`Waiting for another process to finish its ${purpose} step.`);
  release ??= await tryLock(folder, purpose, Number.POSITIVE_INFINITY);
  try {
    return await work();
  } finally {
    release?.();
  }
}

/**
 * Outside Linux a socket is a file, which outlives a process that is killed.
 * @param {string} path
 */
async function removeIfAbandoned(path) {
  const probe = connect(path);
  try {
    await once(probe, "connect");
    probe.destroy();
    return false;
  } catch {
    rmSync(path, { force: true });
    return true;
  }
}
