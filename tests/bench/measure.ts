import type { Case, Figure, Round } from "./cases/case.ts";

export interface Repeats {
  warmup: number;
  rounds: number;
}

export interface Sides<Side> {
  ours: Side;
  peer: Side | undefined;
}

/** What became of one figure on one side. */
export type Reading =
  | { status: "measured"; value: number; samples: number; min: number; max: number }
  | { status: "failed"; error: string }
  | { status: "skipped" };

export interface Result extends Figure {
  id: string;
  table: string;
  ours: Reading;
  peer: Reading;
}

/** One side's part in a case. Its first error ends that part and discards its samples. */
class Trial<Side> {
  readonly #case: Case<Side>;
  readonly #side: Side | undefined;
  readonly #rounds: number[][] = [];
  #run: Round | undefined;
  #error: string | undefined;

  constructor(benchCase: Case<Side>, side: Side | undefined) {
    this.#case = benchCase;
    this.#side = side && benchCase.suits?.(side) === false ? undefined : side;
  }

  async run(round: number, keep: boolean): Promise<void> {
    if (!this.#side || this.#error !== undefined) return;
    try {
      this.#run ??= await this.#case.prepare(this.#side);
      const samples = await this.#run(round);
      if (keep) this.#rounds.push(samples);
    } catch (error) {
      this.#error = error instanceof Error ? error.message : String(error);
    }
  }

  read({ quantile = 0.5 }: Figure): Reading {
    if (this.#error !== undefined) return { status: "failed", error: this.#error };
    const sorted = Float64Array.from(this.#rounds.flat()).sort();
    if (sorted.length === 0) return { status: "skipped" };
    const at = (share: number) => sorted[Math.round(share * (sorted.length - 1))] ?? Number.NaN;
    return { status: "measured", value: at(quantile), samples: sorted.length, min: at(0), max: at(1) };
  }
}

/** Runs a case. The sides take turns, and swap places each round, so that drift hits both alike. */
export async function measure<Side>(benchCase: Case<Side>, sides: Sides<Side>, repeats: Repeats): Promise<Result[]> {
  const { id, table, figures, once, withoutPeer } = benchCase;
  const { warmup, rounds } = once ? { warmup: 0, rounds: 1 } : repeats;
  const ours = new Trial(benchCase, sides.ours);
  const peer = new Trial(benchCase, withoutPeer ? undefined : sides.peer);
  for (let round = 0; round < warmup + rounds; round++) {
    for (const trial of round % 2 ? [peer, ours] : [ours, peer]) {
      await trial.run(round, round >= warmup);
    }
  }
  return figures.map((figure) => ({
    id,
    table,
    ...figure,
    ours: ours.read(figure),
    peer: peer.read(figure),
  }));
}
