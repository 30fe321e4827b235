import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { main, runCases, runFlags, runOptions, runUsage } from "../run.ts";
import { openTabs } from "./browser.ts";
import { clientCases } from "./cases.ts";

const REPEATS = { rounds: 3, warmup: 1 };

const USAGE = `Usage: npm run bench -- --client [options]

Times the client in Chromium, through its public API. ZIP archives are compared with fflate, and
storage with isomorphic-git on lightning-fs.

  --peer <file>         A browser module to compare the other rows with. It exports any part of
                        Subject, in tests/bench/client/page/subject.ts
${runUsage(REPEATS)}`;

await main(async (stack) => {
  const { values } = parseArgs({ options: { peer: { type: "string" }, ...runFlags(REPEATS) } });
  if (values.help) return console.log(USAGE);

  // npm runs scripts at the root of the checkout, and keeps the caller's folder in INIT_CWD.
  const peer = values.peer && resolve(process.env.INIT_CWD ?? "", values.peer);
  await runCases(clientCases(), runOptions(values), () => openTabs(stack, peer));
});
