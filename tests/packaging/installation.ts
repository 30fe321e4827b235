import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cp, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { freePort, LOOPBACK } from "../../scripts/local/ports.ts";
import { root } from "../../scripts/paths.js";
import { until } from "../support/wait.ts";

const env = {
  ...process.env,
  VIBY_SKIP_BUILD: "1",
  NEXT_TELEMETRY_DISABLED: "1",
  npm_config_update_notifier: "false",
};

/** A copy of the sample project in a temporary folder, with the packed tarball installed. A link would hide faults. */
export class Installation {
  readonly folder: string;
  readonly tarball: string;

  private constructor(folder: string, tarball: string) {
    this.folder = folder;
    this.tarball = tarball;
  }

  static async create(): Promise<Installation> {
    const folder = await mkdtemp(join(tmpdir(), "viby-packaging-"));
    try {
      await cp(join(import.meta.dirname, "sample"), folder, { recursive: true });
      const tarball = join(folder, (await run("npm", ["pack", "--silent", root], folder)).trim());
      await run("npm", ["install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund", tarball], folder);
      return new Installation(folder, tarball);
    } catch (error) {
      await rm(folder, { recursive: true, force: true });
      throw error;
    }
  }

  /** Runs an installed program to its end, and gives what it printed. */
  run(program: string, ...args: string[]): Promise<string> {
    return this.node(this.#bin(program), ...args);
  }

  node(...args: string[]): Promise<string> {
    return run(process.execPath, args, this.folder);
  }

  /** Starts an installed server on a free port, and resolves once it answers. */
  async serve(program: string, ...args: string[]) {
    const port = await freePort();
    const url = `http://${LOOPBACK}:${port}`;
    const server = spawn(process.execPath, [this.#bin(program), ...args, "--port", `${port}`], {
      cwd: this.folder,
      env,
      stdio: ["ignore", "ignore", "inherit"],
    });
    const exited = once(server, "exit");
    const stop = async () => void (server.kill() && (await exited));
    await until(`${program} answers`, () => {
      assert.equal(server.exitCode, null, `${program} exited`);
      return fetch(url, { method: "HEAD" }).catch(() => undefined);
    }).catch((error) => stop().then(() => Promise.reject(error)));
    return { url, [Symbol.asyncDispose]: stop };
  }

  remove(): Promise<void> {
    return rm(this.folder, { recursive: true, force: true });
  }

  #bin(program: string): string {
    return join(this.folder, "node_modules/.bin", program);
  }
}

async function run(program: string, args: string[], cwd: string): Promise<string> {
  // The error's message has stderr, but bundlers and linters explain themselves on stdout.
  const { stdout } = await promisify(execFile)(program, args, { cwd, env }).catch((error) =>
    assert.fail(`${error.message}\n${error.stdout}`),
  );
  return stdout;
}
