// Each file is a sorted list, and each edit inserts a line of its own. So whatever the order of commits, failures and
// merges, there is one right ending: every line that was written, once, in its place.
import assert from "node:assert/strict";
import type { Random } from "../bench/projects/random.ts";
import type { Fate, Workspace } from "./workspaces.ts";

/** A workspace, in this process or in a tab. */
export interface Peer extends Pick<Workspace, "resolve"> {
  read(path: string): Promise<string>;
  write(path: string, content: string): Promise<unknown>;
  commit(summary: string): Promise<unknown>;
  sync(): ReturnType<Workspace["sync"]>;
  conflicts(): Promise<ReturnType<Workspace["conflicts"]>>;
  state(): Promise<string>;
}

const STEPS = 60;
const LIST = "000\n200\n400\n600\n800\n999~\n";
const FATES: Fate[] = ["dropped", "reply lost", ...Array(6).fill("delivered")];

const union = (...texts: string[]) => [...new Set(texts.flatMap((text) => text.match(/.*\n/g) ?? []))].sort().join("");

/** Random work by several peers on a bad network. */
export class Scramble {
  /** What the chat starts with, and what it must hold once everything is synced. */
  readonly files: Record<string, string> = { a: LIST, b: LIST };
  /** The summary of each commit that was made. */
  readonly summaries: string[] = [];
  readonly #random: Random;
  #isUnreliable = false;

  constructor(random: Random) {
    this.#random = random;
  }

  fate = (): Fate => (this.#isUnreliable ? this.#random.pick(FATES) : "delivered");

  /** Works at random, syncs on a good network, and asserts that every peer ends with `files`. */
  async run(peers: Peer[]): Promise<void> {
    const actions = [
      ...Array(3).fill((peer: Peer, step: number) => this.#insertLine(peer, step)),
      ...Array(2).fill((peer: Peer, step: number) => this.#commit(peer, `At step ${step}`)),
      ...Array(2).fill((peer: Peer) => peer.sync().catch(allow(/fetch failed|Failed to fetch/))),
      keepBothSides,
    ];
    this.#isUnreliable = true;
    for (let step = 0; step < STEPS; step++) await this.#random.pick(actions)(this.#random.pick(peers), step);
    this.#isUnreliable = false;

    for (const [turn, peer] of [...peers, ...peers].entries()) {
      while ((await peer.sync()).conflicts.length > 0) await keepBothSides(peer);
      await this.#commit(peer, `At the end, ${turn}`);
      await peer.sync();
    }
    for (const peer of peers) {
      assert.deepEqual(
        [{ a: await peer.read("a"), b: await peer.read("b") }, await peer.state()],
        [this.files, "saved"],
      );
    }
  }

  async #insertLine(peer: Peer, step: number): Promise<void> {
    const [path, line] = [this.#random.pick(["a", "b"]), `${100 + this.#random.below(900)} at step ${step}\n`];
    await peer.write(path, union(await peer.read(path), line));
    this.files[path] = union(this.files[path] ?? "", line);
  }

  async #commit(peer: Peer, summary: string): Promise<void> {
    await peer.commit(summary).then(() => this.summaries.push(summary), allow(/no changes/));
  }
}

async function keepBothSides(peer: Peer): Promise<void> {
  for (let [conflict] = await peer.conflicts(); conflict; [conflict] = await peer.conflicts()) {
    const content = union(conflict.ours?.content ?? "", conflict.theirs?.content ?? "");
    // Another tab's answer may arrive first.
    await peer.resolve(conflict.path, { content }).catch(allow(/has no conflict/));
  }
}

function allow(expected: RegExp) {
  return (error: Error) => {
    if (!expected.test(error.message)) throw error;
  };
}
