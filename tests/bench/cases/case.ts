import type { Server } from "../server.ts";

export type Unit = "ms" | "tokens/s" | "queries/s" | "KB";

/** How many times better than the peer, or a ceiling in the figure's own unit. */
export type Target = { ratio: number } | { atMost: number };

/** A row of a table, read from the samples of all rounds. */
export interface Figure {
  label: string;
  unit: Unit;
  /** The median if left out. */
  quantile?: number;
  target?: Target | undefined;
}

/** Takes one round's samples. Throws if the server's answer was wrong in any way. */
export type Round = (round: number) => Promise<number[]>;

export interface Case {
  /** What `--only` matches, such as `versions/1mb/fork`. */
  id: string;
  table: string;
  figures: Figure[];
  /** For a count, which needs neither warm-up nor repeats. */
  once?: boolean;
  needsDatabase?: boolean;
  /** For sizes that a peer is not expected to accept. */
  withoutPeer?: boolean;
  /** Does the untimed set-up on one server. */
  prepare(server: Server): Round | Promise<Round>;
}

/** Runs `action` a number of times, one after another. */
export async function inTurn<T>(count: number, action: (index: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (let index = 0; index < count; index++) results.push(await action(index));
  return results;
}
