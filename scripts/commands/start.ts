import { mkdirSync } from "node:fs";
import { freePort } from "../local/ports.ts";
import { killRuntimes, startWorker } from "../local/worker.ts";
import { tryLock } from "../lock.js";
import { inRepo } from "../paths.js";
import { ScriptError } from "../shell.js";
import { onShutDown } from "../shutdown.js";
import { prepareDatabase } from "../start/database.ts";
import { prepareModel } from "../start/model.ts";
import { readSettings, type Settings, withLocalKeys } from "../start/settings.ts";
import build from "./build.ts";

/** Long enough for an instance that has just been stopped or killed to let go of its state folder. */
const HANDOVER_MS = 8_000;

/** Runs the example on real workerd until it is stopped. */
export default async function start(): Promise<never> {
  const settings = readSettings(process.env);
  const { port, stateDir } = settings;
  await claimStateAndPort(settings);
  await build();

  const database = await prepareDatabase(settings);
  const model = await prepareModel(settings.vars);
  const worker = await startWorker({
    entry: inRepo("examples/basic/local.ts"),
    assets: inRepo("examples/basic/dist"),
    port,
    stateDir,
    databaseUrl: database.url,
    vars: { ...withLocalKeys(settings.vars, stateDir), ...model.vars },
  });
  onShutDown(worker.stop);

  console.log(`\nViby Edge is running at ${worker.url}\n`);
  const facts = {
    API: `${worker.url}/api/viby`,
    Model: model.description,
    Database: database.description,
    State: stateDir,
  };
  for (const [label, text] of Object.entries(facts)) {
    console.log(`  ${label.padEnd(10)}${text.replaceAll("\n", "\n".padEnd(13))}`);
  }
  console.log("\nCtrl+C stops it.");

  await worker.exited;
  throw new ScriptError("The Worker's process was ended. Its state is safe, and `npm start` goes on from there.");
}

/** Comes before the build, so that a clash is reported at once. */
async function claimStateAndPort({ stateDir, port }: Settings): Promise<void> {
  try {
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new ScriptError(`VIBY_STATE_DIR cannot be used: ${(error as Error).message}`);
  }
  if (!(await tryLock(stateDir, "state", HANDOVER_MS))) {
    throw new ScriptError(`Another \`npm start\` is using ${stateDir}. Stop it, or set VIBY_STATE_DIR and PORT.`);
  }
  await killRuntimes(stateDir);
  await freePort(port).catch(({ code }) => {
    const reason = code === "EADDRINUSE" ? "is in use" : `cannot be opened (${code})`;
    throw new ScriptError(`Port ${port} ${reason}. Set PORT to another.`);
  });
}
