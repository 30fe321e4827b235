import type { Server } from "../server.ts";

export type Unit = "ms" | "tokens/s" | "events/s" | "queries/s" | "KB";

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

/** Takes one round's samples. Throws if an answer was wrong in any way. */
export type Round = (round: number) => Promise<number[]>;

/** `Side` is what is measured, and what it is compared with. */
export interface Case<Side = Server> {
  /** What `--only` matches, such as `versions/1mb/fork`. */
  id: string;
  table: string;
  figures: Figure[];
  /** One round with no warm-up: for a count, or a row that is too slow to repeat. */
  once?: boolean;
  /** Whether a side has what the case needs. One that does not is skipped. */
  suits?(side: Side): boolean;
  /** For sizes that a peer is not expected to accept. */
  withoutPeer?: boolean;
  /** Does the untimed set-up on one side. */
  prepare(side: Side): Round | Promise<Round>;
}

export const hasDatabase = (server: Server) => server.database !== undefined;

/** Runs `action` a number of times, one after another. */
export async function inTurn<T>(count: number, action: (index: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (let index = 0; index < count; index++) results.push(await action(index));
  return results;
}
