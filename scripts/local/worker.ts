import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdir, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { inRepo } from "../paths.js";
import { ScriptError } from "../shell.js";
import { Children } from "./children.ts";
import { LOOPBACK } from "./ports.ts";

export interface WorkerOptions {
  /** The Worker's entry module. It must export the Durable Object classes. */
  entry: string;
  port: number;
  /** Durable Objects are kept in `workerd/v3/do` under this folder, and R2 in `workerd/v3/r2`. */
  stateDir: string;
  databaseUrl: string;
  /** The Worker's variables and secrets. Those left undefined are not set. */
  vars: Record<string, string | undefined>;
  /** A folder of static files to serve beside the Worker. */
  assets?: string;
  /** Keeps the Worker's output off the terminal. `logs()` still has it. */
  quiet?: boolean;
}

export interface LocalWorker {
  /** The origin, with no trailing slash. A request to `/__scheduled` runs the cron handler. */
  url: string;
  /** Settles once wrangler and workerd are gone, whatever ended them. */
  exited: Promise<void>;
  stop(): Promise<void>;
  /** Ends wrangler and workerd with SIGKILL, as a crash would. */
  kill(): Promise<void>;
  /** The latest output of wrangler and the Worker. */
  logs(): string;
}

/** What `worker-host.ts` is told. It travels over IPC, so no secret is in a file or a command line. */
export interface HostOptions extends WorkerOptions {
  scratchDir: string;
}

const KEPT_LOG_CHARS = 1_000_000;
const START_LIMIT_MS = 120_000;
const STOP_GRACE_MS = 5_000;

/** Runs a Worker on real workerd through wrangler, on loopback, and resolves once it answers. */
export async function startWorker(options: WorkerOptions): Promise<LocalWorker> {
  const stateDir = resolve(options.stateDir);
  const scratchDir = scratchDirOf(stateDir);
  await killRuntimes(stateDir);
  await rm(scratchDir, { recursive: true, force: true });
  await mkdir(scratchDir, { recursive: true });

  const host = fork(inRepo("scripts/local/worker-host.ts"), {
    cwd: scratchDir,
    env: { ...process.env, ...wranglerSettings(scratchDir) },
    execArgv: ["--no-warnings"],
    stdio: ["ignore", "pipe", "pipe", "ipc"],
  });
  const exited = once(host, "exit").then(() => killRuntimes(stateDir));

  let log = "";
  for (const stream of [host.stdout, host.stderr]) {
    stream?.setEncoding("utf8").on("data", (text: string) => {
      log = (log + text).slice(-KEPT_LOG_CHARS);
      if (!options.quiet) process.stderr.write(text);
    });
  }

  const entry = resolve(options.entry);
  const assets = options.assets && resolve(options.assets);
  host.send({ ...options, entry, assets, stateDir, scratchDir } satisfies HostOptions);
  // Wrangler waits for ever when it cannot have its port.
  const giveUp = setTimeout(() => host.kill("SIGKILL"), START_LIMIT_MS);
  const ready = await Promise.race([once(host, "message"), exited]);
  clearTimeout(giveUp);
  if (!ready) throw new ScriptError(`The Worker did not start.${options.quiet ? `\n${log}` : ""}`);

  return {
    url: `http://${LOOPBACK}:${options.port}`,
    exited,
    logs: () => log,
    async stop() {
      const deadline = setTimeout(() => host.kill("SIGKILL"), STOP_GRACE_MS);
      host.kill();
      await exited;
      clearTimeout(deadline);
    },
    async kill() {
      host.kill("SIGKILL");
      await Promise.all([killRuntimes(stateDir), exited]);
    },
  };
}

/** Ends every workerd that was started on this state folder, even by a process that has since died. */
export function killRuntimes(stateDir: string): Promise<void> {
  return new Children(scratchDirOf(stateDir)).kill();
}

function scratchDirOf(stateDir: string): string {
  return join(stateDir, "wrangler");
}

/** Keeps wrangler off the network, and everything that it writes inside `scratchDir`. */
function wranglerSettings(scratchDir: string): NodeJS.ProcessEnv {
  return {
    WRANGLER_SEND_METRICS: "false",
    CLOUDFLARE_CF_FETCH_ENABLED: "false",
    WRANGLER_CACHE_DIR: join(scratchDir, "cache"),
    WRANGLER_LOG_PATH: join(scratchDir, "logs"),
    WRANGLER_REGISTRY_PATH: join(scratchDir, "registry"),
    TMPDIR: scratchDir,
    // The explorer serves stored data with no auth, and tracing slows every request.
    X_LOCAL_EXPLORER: "false",
    X_LOCAL_OBSERVABILITY: "false",
  };
}
