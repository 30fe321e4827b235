// The bench's own checks and arithmetic. Nothing here is timed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { deflateRawSync } from "node:zlib";
import type { Case, Figure } from "./cases/case.ts";
import { measure } from "./measure.ts";
import { assertSameFiles, distinctCopy, generateProject } from "./projects/project.ts";
import { judge, render } from "./report.ts";
import { Server } from "./server.ts";
import { stampToken, TokenLog } from "./tokens.ts";

const named = (url: string) => new Server({ url, credentials: { tokens: ["unused"] }, databaseUrl: undefined });

/** Measures a stand-in case, whose samples come from `sample`, with one warm-up round and three more. */
async function measured(figure: Omit<Figure, "label">, sample: (side: string, round: number) => number) {
  const standIn: Case = {
    id: "stand-in",
    table: "Table",
    figures: [{ label: "Row", ...figure }],
    prepare: (server) => async (round) => [sample(server.url, round)],
  };
  const [result] = await measure(standIn, { ours: named("server"), peer: named("peer") }, { warmup: 1, rounds: 3 });
  assert.ok(result);
  return result;
}

test("the servers take turns, and the warm-up is left out of the median", async () => {
  const order: string[] = [];
  const result = await measured({ unit: "ms", target: { ratio: 4 } }, (side, round) => {
    order.push(side);
    return side === "peer" ? 80 : ([900, 30, 10, 20][round] ?? 0);
  });
  assert.equal(order.join(" "), "server peer peer server server peer peer server");
  assert.deepEqual(result.ours, { status: "measured", value: 20, samples: 3, min: 10, max: 30 });
  assert.deepEqual(judge(result), { ratio: 4, met: true });
});

test("more tokens a second is better", async () => {
  const result = await measured({ unit: "tokens/s", target: { ratio: 10 } }, (side) => (side === "peer" ? 100 : 500));
  assert.deepEqual(judge(result), { ratio: 5, met: false });
});

test("one wrong answer voids a server's figure", async () => {
  const result = await measured({ unit: "ms", target: { ratio: 2 } }, (side, round) => {
    if (side === "server" && round === 3) throw new Error("a file is missing");
    return 1;
  });
  assert.deepEqual(judge(result), { ratio: undefined, met: undefined });
  assert.match(render([result]), /stand-in failed \(ours\): a file is missing/);
});

test("tokens give their latency, and must come once each and in order", () => {
  const log = new TokenLog();
  log.add(`{"delta":"${stampToken(0, 100)}${stampToken(1, 102.5)}"}`, 110);
  assert.deepEqual(log.latencies, [10, 7.5]);
  assert.throws(() => log.add(stampToken(1, 0), 0), /Token 1 arrived where 2 was due/);
  assert.throws(() => log.add(stampToken(3, 0), 0), /Token 3 arrived where 2 was due/);
});

test("a project is repeatable, has the size asked for and compresses like source code", () => {
  const size = { files: 200, bytes: 1_000_000 };
  const project = generateProject(size);
  assert.deepEqual(generateProject(size), project);
  const texts = [...project.values()];
  assert.deepEqual({ files: texts.length, bytes: Buffer.byteLength(texts.join("")) }, size);
  const ratio = size.bytes / texts.reduce((sum, text) => sum + deflateRawSync(text).length, 0);
  assert.ok(ratio > 2.5 && ratio < 4.5, `deflates ${ratio} to 1`);
});

test("copies share no file, and a missing or altered file is noticed", () => {
  const project = generateProject({ files: 10, bytes: 10_000 });
  const copy = distinctCopy(project);
  assert.equal(new Set([...copy.values(), ...distinctCopy(project).values()]).size, 20);
  assertSameFiles([...project], project);
  assert.throws(() => assertSameFiles([...project].slice(1), project), /Got 9 files/);
  assert.throws(() => assertSameFiles([...copy], project), /is not what was stored/);
});
