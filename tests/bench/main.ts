import { generationCases } from "./cases/generations.ts";
import { versionCases } from "./cases/versions.ts";
import { startLocalServer } from "./local.ts";
import { startModel } from "./model.ts";
import { parseOptions, USAGE } from "./options.ts";
import { main, runCases } from "./run.ts";
import { Server } from "./server.ts";

await main(async (stack) => {
  const options = parseOptions(process.argv.slice(2));
  if (options.help) return console.log(USAGE);

  const model = await startModel(options.modelPort);
  stack.defer(() => model.close());

  await runCases([...generationCases(model), ...versionCases()], options, async () => {
    const address = options.server ?? (await startLocalServer(stack, { OPENAI_BASE_URL: model.url }));
    const ours = stack.use(new Server(address));
    const peer = stack.use(options.peer && new Server(options.peer));
    console.error(`Measuring ${ours.url}${peer ? ` against ${peer.url}` : ""}; scripted model at ${model.url}`);
    return { ours, peer, runtime: `Node ${process.version}` };
  });
});
