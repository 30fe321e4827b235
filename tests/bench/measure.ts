import type { Case, Figure, Round } from "./cases/case.ts";
import type { Server } from "./server.ts";

export interface Repeats {
  warmup: number;
  rounds: number;
}

/** What became of one figure on one server. */
export type Reading =
  | { status: "measured"; value: number; samples: number; min: number; max: number }
  | { status: "failed"; error: string }
  | { status: "skipped" };

export interface Result extends Figure {
  id: string;
  table: string;
  server: Reading;
  peer: Reading;
}

/** One server's part in a case. Its first error ends that part and discards its samples. */
class Trial {
  readonly #case: Case;
  readonly #server: Server | undefined;
  readonly #rounds: number[][] = [];
  #run: Round | undefined;
  #error: string | undefined;

  constructor(benchCase: Case, server: Server | undefined) {
    this.#case = benchCase;
    this.#server = benchCase.needsDatabase && !server?.database ? undefined : server;
  }

  async run(round: number, keep: boolean): Promise<void> {
    if (!this.#server || this.#error !== undefined) return;
    try {
      this.#run ??= await this.#case.prepare(this.#server);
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

/** Runs a case. The servers take turns, and swap places each round, so that drift hits both alike. */
export async function measure(
  benchCase: Case,
  servers: { server: Server; peer: Server | undefined },
  repeats: Repeats,
): Promise<Result[]> {
  const { id, table, figures, once, withoutPeer } = benchCase;
  const { warmup, rounds } = once ? { warmup: 0, rounds: 1 } : repeats;
  const server = new Trial(benchCase, servers.server);
  const peer = new Trial(benchCase, withoutPeer ? undefined : servers.peer);
  for (let round = 0; round < warmup + rounds; round++) {
    for (const trial of round % 2 ? [peer, server] : [server, peer]) {
      await trial.run(round, round >= warmup);
    }
  }
  return figures.map((figure) => ({
    id,
    table,
    ...figure,
    server: server.read(figure),
    peer: peer.read(figure),
  }));
}
