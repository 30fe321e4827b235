import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { strFromU8, unzipSync } from "fflate";
import { createVibyWebClient } from "viby-edge";
import { freePort } from "../../scripts/local/ports.ts";
import { root } from "../../scripts/paths.js";
import { outputOf } from "../../scripts/shell.js";

/** The example, run by the real `npm start` on a port and state folder of its own. */
export class App implements AsyncDisposable {
  readonly url: string;
  readonly stateDir: string;
  readonly env: NodeJS.ProcessEnv;
  /** What the latest `npm start` has printed. */
  output = "";
  /** Settles with npm's exit code, once the latest `npm start` has closed its output. */
  closed: Promise<number | null> = Promise.resolve(null);
  #npm: ChildProcess | undefined;
  readonly #kill = () => this.signal("group", "SIGKILL");

  static async create(env: NodeJS.ProcessEnv = {}): Promise<App> {
    return new App(await freePort(), await mkdtemp(join(tmpdir(), "viby-app-")), env);
  }

  private constructor(port: number, stateDir: string, env: NodeJS.ProcessEnv) {
    this.url = `http://127.0.0.1:${port}`;
    this.stateDir = stateDir;
    // Nothing else is inherited, so a developer's own database and API keys stay out of the tests.
    const { PATH, HOME } = process.env;
    this.env = { PATH, HOME, PORT: String(port), VIBY_STATE_DIR: stateDir, VIBY_SKIP_BUILD: "1", ...env };
    process.once("exit", this.#kill);
  }

  /** Resolves once it has printed its summary, and rejects with its output if it ends first. */
  start(): Promise<void> {
    const npm = spawn("npm", ["start"], {
      cwd: root,
      env: this.env,
      detached: true,
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.#npm = npm;
    this.output = "";
    this.closed = once(npm, "close").then(([code]) => code);
    return new Promise((resolve, reject) => {
      this.closed.then(() => reject(new Error(this.output)), reject);
      for (const stream of [npm.stdout, npm.stderr]) {
        stream.on("data", (chunk) => {
          this.output += chunk;
          if (this.output.includes("Ctrl+C stops it.")) resolve();
        });
      }
    });
  }

  /** Signals npm alone, or its whole process group as a terminal does. */
  signal(target: "npm" | "group", signal: NodeJS.Signals): void {
    const pid = this.#npm?.pid;
    try {
      if (pid) process.kill(target === "group" ? -pid : pid, signal);
    } catch {
      // It has already gone.
    }
  }

  /** The processes of the latest `npm start` that still run. */
  processes(): { pid: number; command: string }[] {
    const rows = (outputOf("ps", ["-A", "-o", "pgid=,pid=,stat=,args="]) ?? "").matchAll(
      /^ *(\d+) +(\d+) +[^Z ]\S* +(.*)$/gm,
    );
    return [...rows]
      .filter(([, group]) => Number(group) === this.#npm?.pid)
      .map(([, , pid, command]) => ({ pid: Number(pid), command }));
  }

  signIn(headers: Record<string, string> = { Origin: this.url }): Promise<Response> {
    return fetch(`${this.url}/local/sign-in`, { method: "POST", headers });
  }

  /** A client that is signed in as the page would be. */
  async client() {
    const { token } = await (await this.signIn()).json();
    return createVibyWebClient({ baseUrl: `${this.url}/api/viby`, headers: { Authorization: `Bearer ${token}` } });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    process.off("exit", this.#kill);
    this.#kill();
    await this.closed;
    await rm(this.stateDir, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** The variables that point `npm start` at a test's own scripted model. */
export function usingModel({ url }: { url: string }): NodeJS.ProcessEnv {
  return { VIBY_MODEL: "openai-compatible/scripted", OPENAI_BASE_URL: url };
}

/** The files of a ZIP as text, by path. */
export function unzipText(archive: Uint8Array): Record<string, string> {
  return Object.fromEntries(Object.entries(unzipSync(archive)).map(([path, bytes]) => [path, strFromU8(bytes)]));
}
