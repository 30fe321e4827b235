import type { Target, Unit } from "./cases/case.ts";
import type { Reading, Result } from "./measure.ts";

export interface Verdict {
  /** How many times better ours is than the peer. */
  ratio: number | undefined;
  met: boolean | undefined;
}

const MORE_IS_BETTER: Unit[] = ["tokens/s", "events/s"];

const valueIn = (reading: Reading) => (reading.status === "measured" ? reading.value : undefined);

export function judge(result: Result): Verdict {
  const { unit, target } = result;
  const ours = valueIn(result.ours);
  const theirs = valueIn(result.peer);
  const ratio = ours && theirs ? (MORE_IS_BETTER.includes(unit) ? ours / theirs : theirs / ours) : undefined;
  if (!target) return { ratio, met: undefined };
  if ("atMost" in target) return { ratio, met: ours === undefined ? ours : ours <= target.atMost };
  return { ratio, met: ratio === undefined ? ratio : ratio >= target.ratio };
}

/** The results as Markdown tables, followed by the cause of each failure. */
export function render(results: Result[]): string {
  const tables = Array.from(
    Map.groupBy(results, (result) => result.table),
    ([title, rows]) => renderTable(title, rows, results),
  );
  const failures = new Set(
    results.flatMap((result) =>
      (["ours", "peer"] as const).flatMap((side) => {
        const reading = result[side];
        return reading.status === "failed" ? `${result.id} failed (${side}): ${reading.error}` : [];
      }),
    ),
  );
  return [...tables, ...failures].join("\n\n");
}

function renderTable(title: string, rows: Result[], all: Result[]): string {
  const compared = rows.some((row) => row.peer.status !== "skipped");
  const columns: [heading: string, cell: (row: Result) => string][] = [
    [title, (row) => row.label],
    ["Measured", (row) => readingText(row.ours, row.unit)],
    ["Peer", (row) => (compared ? readingText(row.peer, row.unit) : "")],
    ["Ratio", (row) => times(judge(row).ratio)],
    ["Against 1,000 files", (row) => times(growth(row, all))],
    ["Target", (row) => targetText(row.target, row.unit, judge(row).met)],
  ];
  const padded = columns
    .map(([heading, cell]) => [heading, ...rows.map(cell)])
    .filter((cells) => cells.slice(1).some(Boolean))
    .map(([heading = "", ...cells]) => {
      const width = Math.max(heading.length, ...cells.map((cell) => cell.length));
      return [heading, "-".repeat(width), ...cells].map((cell) => cell.padEnd(width));
    });
  const line = (index: number) => `| ${padded.map((cells) => cells[index]).join(" | ")} |`;
  return Array.from({ length: rows.length + 2 }, (_, index) => line(index)).join("\n");
}

/** For a row at 10,000 files, how many times the same row at 1,000: linear growth gives 10. */
function growth(row: Result, all: Result[]): number | undefined {
  const smaller = all.find(({ id }) => id !== row.id && id === row.id.replace("/10k/", "/1k/"));
  const from = smaller && valueIn(smaller.ours);
  const to = valueIn(row.ours);
  return from && to ? to / from : undefined;
}

const number = (value: number) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

const times = (ratio: number | undefined) => (ratio === undefined ? "" : `${number(ratio)}x`);

function readingText(reading: Reading, unit: Unit): string {
  return reading.status === "measured" ? `${number(reading.value)} ${unit}` : reading.status;
}

function targetText(target: Target | undefined, unit: Unit, met: boolean | undefined): string {
  if (!target || met === undefined) return "";
  const goal = "ratio" in target ? times(target.ratio) : `at most ${number(target.atMost)} ${unit}`;
  return `${goal}: ${met ? "met" : "MISSED"}`;
}
