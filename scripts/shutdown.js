/** @type {(() => unknown)[]} */
const cleanUps = [];
let shuttingDown = false;

/**
 * Registers work for `shutDown`, which does the latest first.
 * @param {() => unknown} cleanUp
 */
export function onShutDown(cleanUp) {
  cleanUps.push(cleanUp);
}

export function isShuttingDown() {
  return shuttingDown;
}

/**
 * Stops all that was started, then exits. The first call decides the exit code.
 * @param {number} exitCode
 */
export async function shutDown(exitCode) {
  if (shuttingDown) return;
  shuttingDown = true;
  while (cleanUps.length > 0) {
    try {
      await cleanUps.pop()?.();
    } catch (error) {
      console.error(error);
    }
  }
  process.exit(exitCode);
}

/**
 * Shuts down on a signal, and when npm dies: after `kill -9`, it cannot pass a signal on.
 * @param {number} exitCode
 */
export function shutDownWhenAsked(exitCode) {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => shutDown(exitCode));
  if (!process.env.npm_lifecycle_event) return;
  const parent = process.ppid;
  setInterval(() => process.ppid === parent || shutDown(exitCode), 200).unref();
}
