import { writeFile } from "node:fs/promises";
import { availableParallelism, cpus } from "node:os";
import { generationCases } from "./cases/generations.ts";
import { versionCases } from "./cases/versions.ts";
import { startLocalServer } from "./local.ts";
import { measure, type Result } from "./measure.ts";
import { startModel } from "./model.ts";
import { type Options, parseOptions, USAGE } from "./options.ts";
import { judge, render } from "./report.ts";
import { Server } from "./server.ts";

try {
  const options = parseOptions(process.argv.slice(2));
  if (options.help) console.log(USAGE);
  else await bench(options);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
// A row that failed halfway may have left streams open on a server that is still running.
process.exit();

async function bench(options: Options): Promise<void> {
  await using stack = new AsyncDisposableStack();
  const model = await startModel(options.modelPort);
  stack.defer(() => model.close());

  const cases = [...generationCases(model), ...versionCases()].filter(({ id }) => options.only.test(id));
  if (cases.length === 0) throw new Error(`No row matches ${options.only}; see --list`);
  if (options.list) return console.log(cases.map(({ id }) => id).join("\n"));

  const interrupted = new Promise<undefined>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => resolve(undefined));
  });
  const server = stack.use(new Server(options.server ?? (await startLocalServer(stack, model.url))));
  const peer = stack.use(options.peer && new Server(options.peer));
  console.error(`Measuring ${server.url}${peer ? ` against ${peer.url}` : ""}; scripted model at ${model.url}`);

  const results: Result[] = [];
  for (const [index, benchCase] of cases.entries()) {
    console.error(`${index + 1}/${cases.length} ${benchCase.id}`);
    const rows = await Promise.race([measure(benchCase, { server, peer }, options.repeats), interrupted]);
    if (!rows) {
      process.exitCode = 130;
      break;
    }
    results.push(...rows);
  }

  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}`;
  const { rounds, warmup } = options.repeats;
  console.log(`\n${render(results)}\n\n${machine}. Rounds: ${rounds}, after a warm-up of ${warmup}.`);
  if (options.json) {
    const rows = results.map((result) => ({ ...result, ...judge(result) }));
    await writeFile(options.json, `${JSON.stringify({ machine, rounds, warmup, rows }, null, 2)}\n`);
  }
  if (results.some(({ server, peer }) => server.status === "failed" || peer.status === "failed")) process.exitCode = 1;
}
