import { setUpChromium, setUpPostgres } from "../setup/system.ts";
import { exitCodeOf } from "../shell.js";
import build from "./build.ts";

/** Builds, then runs the server's benchmark, or with `--client` the client's. */
export default async function bench(args: string[]): Promise<number> {
  const startsOwnServer = !args.some((arg) => /^--(url|help|list)\b/.test(arg));
  if (startsOwnServer) await setUpPostgres();
  const isClient = args.includes("--client");
  if (startsOwnServer && isClient) await setUpChromium();
  await build();
  const entry = isClient ? "tests/bench/client/main.ts" : "tests/bench/main.ts";
  return exitCodeOf(process.execPath, [entry, ...args.filter((arg) => arg !== "--client")]);
}
