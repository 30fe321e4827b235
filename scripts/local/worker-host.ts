// The child process of `startWorker`. It runs wrangler's dev server through its API, which unlike
// the command can take secrets from memory and leave source files unwatched.

import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { basename, join } from "node:path";
import { Children } from "./children.ts";
import { LOOPBACK } from "./ports.ts";
import { readProductionConfig } from "./production-config.ts";
import type { HostOptions } from "./worker.ts";

// Wrangler ends workerd on the way out, so exiting is all it takes not to outlive the parent.
process.once("disconnect", () => process.exit());

const [options] = (await once(process, "message")) as [HostOptions];
const { unstable_DevEnv: DevEnv } = await import("wrangler");
watchRuntimes(new Children(options.scratchDir));
process.env.CLOUDFLARE_HYPERDRIVE_LOCAL_CONNECTION_STRING_VIBY_DATABASE = spelledOut(options.databaseUrl);

const wrangler = new DevEnv();
// Wrangler has printed the reason, and would now wait for an edit that it is not watching for.
wrangler.once("buildFailed", () => process.exit(1));
const worker = await wrangler.startWorker({
  config: await writeConfig(options),
  bindings: Object.fromEntries(
    Object.entries(options.vars).flatMap(([name, value]) =>
      value === undefined ? [] : [[name, { type: "secret_text", value }]],
    ),
  ),
  dev: {
    server: { hostname: LOOPBACK, port: options.port },
    persist: join(options.stateDir, "workerd"),
    inspector: false,
    remote: false,
    watch: false,
    testScheduled: true,
    logLevel: "warn",
    structuredLogsHandler: ({ message }) => console.error(message),
  },
});
await fetch(await worker.url, { method: "HEAD" });
process.send?.("ready");

/** The production configuration with another entry. Wrangler puts its temporary files beside it. */
async function writeConfig({ entry, assets, scratchDir }: HostOptions): Promise<string> {
  const path = join(scratchDir, "wrangler.json");
  const config = {
    ...(await readProductionConfig()),
    main: entry,
    // Without the rule, every API request would first be looked for among the files.
    assets: assets && { directory: assets, run_worker_first: ["/api/*"] },
    // These describe a deployment. Locally, crons earn a warning and routes rewrite the Host header.
    triggers: undefined,
    route: undefined,
    routes: undefined,
  };
  writeFileSync(path, JSON.stringify(config, null, 2));
  return path;
}

/** Records each workerd, and exits if one dies, so that the Worker is either all there or all gone. */
function watchRuntimes(runtimes: Children): void {
  subscribe("child_process", (event) => {
    const child = (event as { process: ChildProcess }).process;
    child.once("spawn", () => {
      if (!child.pid || basename(child.spawnfile) !== "workerd") return;
      runtimes.add(child.pid);
      child.once("exit", (_code, signal) => {
        if (signal && !child.killed) process.exit(1);
      });
    });
  });
}

/** Hyperdrive wants a user, a password and a database, even where Postgres has defaults for them. */
function spelledOut(databaseUrl: string): string {
  const url = new URL(databaseUrl);
  url.username ||= process.env.PGUSER ?? userInfo().username;
  url.password ||= encodeURIComponent(process.env.PGPASSWORD ?? "unused");
  if (url.pathname.length <= 1) url.pathname = `/${process.env.PGDATABASE ?? url.username}`;
  return url.href;
}
