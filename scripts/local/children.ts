import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { outputOf } from "../shell.js";

/**
 * A list on disk of the processes that a parent started. SIGKILL gives the parent no chance to end
 * them, and an orphaned workerd would keep its port and go on writing to the state folder.
 */
export class Children {
  readonly #file: string;

  constructor(dir: string) {
    this.#file = join(dir, "children");
  }

  add(pid: number): void {
    const identity = identify(pid);
    if (identity) appendFileSync(this.#file, `${identity}\n`);
  }

  /** Ends those that still run, and waits until they are gone. */
  async kill(): Promise<void> {
    if (!existsSync(this.#file)) return;
    const identities = readFileSync(this.#file, "utf8").split("\n").filter(Boolean);
    await Promise.all(identities.map(end));
  }
}

async function end(identity: string): Promise<void> {
  const pid = Number.parseInt(identity, 10);
  while (identify(pid) === identity) {
    try {
      process.kill(pid, "SIGKILL");
    } catch {
      return;
    }
    await sleep(10);
  }
}

/** Pids are reused, so a process is known by its pid and its start time. A zombie counts as gone. */
function identify(pid: number): string | undefined {
  const startedAt = outputOf("ps", ["-o", "stat=,lstart=", "-p", String(pid)])?.match(/^[^Z]\S*\s+(.+)/)?.[1];
  return startedAt && `${pid} ${startedAt}`;
}
