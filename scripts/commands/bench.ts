import { setUpPostgres } from "../setup/system.ts";
import { exitCodeOf } from "../shell.js";
import build from "./build.ts";

/** Builds, then runs the benchmarks with the given arguments. */
export default async function bench(args: string[]): Promise<number> {
  const startsOwnServer = !args.some((arg) => /^--(url|help|list)\b/.test(arg));
  if (startsOwnServer) await setUpPostgres();
  await build();
  return exitCodeOf(process.execPath, ["tests/bench/main.ts", ...args]);
}
