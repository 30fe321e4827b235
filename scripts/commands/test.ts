import { availableParallelism } from "node:os";
import { WASM_MODULES } from "../build/wasm.ts";
import { npmBin } from "../paths.js";
import { setUpRust, setUpRustLinters, WASM_TARGET } from "../setup/rust.ts";
import { setUpChromium, setUpPostgres } from "../setup/system.ts";
import { run, say } from "../shell.js";
import build from "./build.ts";

/** Each test file runs its own workerd and Postgres, so more files than cores only slows them all. */
const CONCURRENCY = Math.min(availableParallelism(), 4);

/** Long enough for any test on a busy machine. It is there to end a hang, not to judge speed. */
const TEST_TIMEOUT_MS = 300_000;

/** Checks and tests everything. Given arguments, it passes them to `node --test` and runs only that. */
export default async function test(args: string[]): Promise<void> {
  await setUpPostgres();
  await setUpChromium();
  await build();

  if (args.length === 0) {
    await lint();
    say("Running the Rust tests.");
    await run("cargo", ["test", "--locked", "--package", "viby-core", "--all-features"]);
  }

  say("Running the Node tests.");
  const options = [`--test-concurrency=${CONCURRENCY}`, `--test-timeout=${TEST_TIMEOUT_MS}`, "--test-reporter=spec"];
  const files = args.some((arg) => !arg.startsWith("-")) ? [] : ["tests/**/*.test.ts"];
  await run(process.execPath, ["--test", ...options, ...args, ...files]);
}

async function lint(): Promise<void> {
  await setUpRust();
  await setUpRustLinters();

  say("Checking formatting, lints and types.");
  await run("cargo", ["fmt", "--all", "--check"]);
  await run(npmBin("biome"), ["check", "--error-on-warnings"]);
  await run(npmBin("tsc"), ["--project", "."]);
  await clippy("viby-core", ["--all-targets", "--all-features"]);
  for (const { crate } of WASM_MODULES) await clippy(crate, ["--target", WASM_TARGET]);
}

function clippy(crate: string, args: string[]): Promise<void> {
  return run("cargo", ["clippy", "--locked", "--package", crate, ...args, "--", "-D", "warnings"]);
}
