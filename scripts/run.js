// The entry of every npm script. It runs on a fresh clone, on Node 20, with no packages installed,
// so it and all that it imports are plain JavaScript. The commands themselves are TypeScript.

import { installNode, nodeIsAtLeast } from "./setup/node.js";
import { installPackages } from "./setup/packages.js";
import { exitCodeOf, ScriptError, say } from "./shell.js";
import { isShuttingDown, shutDown, shutDownWhenAsked } from "./shutdown.js";

const [command, ...args] = process.argv.slice(2);

// Being stopped is how a server is meant to end.
shutDownWhenAsked(command === "start" ? 0 : 130);

try {
  await shutDown(await main());
} catch (error) {
  if (!isShuttingDown()) error instanceof ScriptError ? say(error.message) : console.error(error);
  await shutDown(1);
}

/** @returns {Promise<number>} The exit code. */
async function main() {
  if (command === "prepare" && process.env.VIBY_SKIP_BUILD) return 0;
  // Wrangler needs 22.19. The tests and benchmarks use newer JavaScript.
  const node = command === "test" || command === "bench" ? "24" : "22.19";
  if (!nodeIsAtLeast(node)) return exitCodeOf(await installNode(node), process.argv.slice(1));

  // npm runs `prepare` at the end of an install of its own.
  if (command !== "prepare") await installPackages();
  const { default: execute } = await import(`./commands/${command === "prepare" ? "build" : command}.ts`);
  return (await execute(args)) ?? 0;
}
