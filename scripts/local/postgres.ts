import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, globSync, realpathSync } from "node:fs";
import { chmod, chown, mkdir, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, sep } from "node:path";
import { promisify } from "node:util";
import { cachedBin } from "../setup/cache.js";
import { isRoot, outputOf, ScriptError, which } from "../shell.js";
import { freePort, LOOPBACK } from "./ports.ts";

export interface LocalPostgres {
  /** Connects as a superuser. The password is not checked. */
  url: string;
  /** Shuts the server down, cutting its connections. The data stays. */
  stop(): Promise<void>;
  /** Brings the server back on the same port. */
  start(): Promise<void>;
}

/** The folder that holds `initdb` and `postgres`, if PostgreSQL is installed. */
export function findPostgres(): string | undefined {
  const debian = globSync("/usr/lib/postgresql/*/bin").sort().reverse();
  const postgres = which("postgres", debian);
  return postgres ? dirname(realpathSync(postgres)) : cachedBin("postgresql");
}

/** Runs a real PostgreSQL cluster in `dir`, which is created on first use. */
export async function startPostgres({ dir }: { dir: string }): Promise<LocalPostgres> {
  const bin = findPostgres();
  if (!bin) throw new ScriptError("PostgreSQL is not installed. `npm test` installs it, or says how to.");

  await mkdir(dir, { recursive: true });
  const data = realpathSync(dir);
  const options = { cwd: data, env: { ...process.env, LC_ALL: "C" }, ...(isRoot && (await handToNobody(data))) };
  if (!existsSync(join(data, "PG_VERSION"))) {
    const args = ["-D", data, "--username=viby", "--auth=trust", "--encoding=UTF8", "--no-sync"];
    await promisify(execFile)(join(bin, "initdb"), args, options);
  }

  const port = await freePort();
  const args = ["-D", data, "-h", LOOPBACK, "-p", String(port), "-k", "", "-c", "max_connections=300"];
  let server: ChildProcess | undefined;
  const abandon = () => server?.kill("SIGQUIT");

  const postgres: LocalPostgres = {
    url: `postgres://viby:viby@${LOOPBACK}:${port}/postgres`,
    async start() {
      if (server) return;
      server = spawn(join(bin, "postgres"), args, { ...options, stdio: ["ignore", "ignore", "pipe"] });
      server.once("exit", () => {
        server = undefined;
        process.off("exit", abandon);
      });
      process.once("exit", abandon);
      await untilReady(server);
    },
    async stop() {
      if (server?.kill("SIGINT")) await once(server, "exit");
    },
  };
  await postgres.start();
  return postgres;
}

function untilReady(server: ChildProcess): Promise<void> {
  return new Promise((resolve, reject) => {
    let log = "";
    server.stderr?.on("data", function watch(chunk) {
      log += chunk;
      if (!log.includes("ready to accept connections")) return;
      server.stderr?.off("data", watch).resume();
      resolve();
    });
    server.once("error", reject);
    server.once("close", () => reject(new Error(`PostgreSQL did not start:\n${log}`)));
  });
}

/** PostgreSQL refuses to run as root, so root gives `dir` to `nobody` and runs it as that user. */
async function handToNobody(dir: string): Promise<{ uid: number; gid: number }> {
  const uid = Number(outputOf("id", ["-u", "nobody"]));
  const gid = Number(outputOf("id", ["-g", "nobody"]));
  await chown(dir, uid, gid);
  // `mkdtemp` makes folders that only their owner may pass through.
  const temporary = realpathSync(tmpdir()) + sep;
  for (let parent = dirname(dir); parent.startsWith(temporary); parent = dirname(parent)) {
    await chmod(parent, (await stat(parent)).mode | 0o011);
  }
  return { uid, gid };
}
