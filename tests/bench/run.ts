// What the server's benchmark and the client's have in common: their flags, their loop and their output.
import { writeFile } from "node:fs/promises";
import { availableParallelism, cpus } from "node:os";
import type { Case } from "./cases/case.ts";
import { measure, type Repeats, type Result, type Sides } from "./measure.ts";
import { judge, render } from "./report.ts";

export interface RunOptions {
  only: RegExp;
  repeats: Repeats;
  json: string | undefined;
  list: boolean;
  help: boolean;
}

export const runUsage = ({ rounds, warmup }: Repeats) => `\
  --only <pattern>      Run the rows whose id matches this regular expression
  --list                Print the ids of the rows and stop
  --rounds <n>          Measured rounds (default ${rounds})
  --warmup <n>          Discarded rounds before them (default ${warmup})
  --json <file>         Also write the results as JSON

It exits with 1 if either side gave a wrong answer. A missed target is only reported.`;

export const runFlags = ({ rounds, warmup }: Repeats) =>
  ({
    only: { type: "string", default: "" },
    rounds: { type: "string", default: `${rounds}` },
    warmup: { type: "string", default: `${warmup}` },
    json: { type: "string" },
    list: { type: "boolean", default: false },
    help: { type: "boolean", default: false },
  }) as const;

type RunFlags = Record<"only" | "rounds" | "warmup", string> & { json?: string; list: boolean; help: boolean };

export function runOptions({ only, rounds, warmup, json, list, help }: RunFlags): RunOptions {
  const repeats = { rounds: wholeNumber("--rounds", rounds, 1), warmup: wholeNumber("--warmup", warmup, 0) };
  return { only: new RegExp(only), repeats, json, list, help };
}

export function wholeNumber(flag: string, text: string, least: number): number {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new Error(`${flag} takes a whole number of at least ${least}, not "${text}"`);
}

/** Runs a benchmark as this process's whole job, and stops all that it put on the stack. */
export async function main(bench: (stack: AsyncDisposableStack) => Promise<void>): Promise<never> {
  try {
    await using stack = new AsyncDisposableStack();
    await bench(stack);
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 1;
  }
  // A row that failed halfway may have left streams open on a server that is still running.
  process.exit();
}

/** Measures the chosen cases and prints the results. `start` is called only if there is something to measure. */
export async function runCases<Side>(
  all: Case<Side>[],
  options: RunOptions,
  start: (cases: Case<Side>[]) => Promise<Sides<Side> & { runtime: string }>,
): Promise<void> {
  const cases = all.filter(({ id }) => options.only.test(id));
  if (cases.length === 0) throw new Error(`No row matches ${options.only}; see --list`);
  if (options.list) return console.log(cases.map(({ id }) => id).join("\n"));

  const interrupted = new Promise<undefined>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => resolve(undefined));
  });
  const { runtime, ...sides } = await start(cases);

  const results: Result[] = [];
  for (const [index, benchCase] of cases.entries()) {
    console.error(`${index + 1}/${cases.length} ${benchCase.id}`);
    const rows = await Promise.race([measure(benchCase, sides, options.repeats), interrupted]);
    if (!rows) {
      process.exitCode = 130;
      break;
    }
    results.push(...rows);
  }

  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${runtime}`;
  const { rounds, warmup } = options.repeats;
  console.log(`\n${render(results)}\n\n${machine}. Rounds: ${rounds}, after a warm-up of ${warmup}.`);
  if (options.json) {
    const rows = results.map((result) => ({ ...result, ...judge(result) }));
    await writeFile(options.json, `${JSON.stringify({ machine, rounds, warmup, rows }, null, 2)}\n`);
  }
  if (results.some(({ ours, peer }) => ours.status === "failed" || peer.status === "failed")) process.exitCode = 1;
}
