// Wasm memory never shrinks, so its size shows the most that was ever held.
import assert from "node:assert/strict";
import { it } from "node:test";
import { createWorkspace } from "viby-edge";
import init from "../../pkg/wasm/workspace/workspace.js";
import { noisyText } from "../support/files.ts";

const TEXT = noisyText("text", 10_000);
/** Room for the allocator's own slack. Keeping every text would take 90 MB. */
const SLACK_BYTES = 1_000_000;

/** Runs a tenth of the rounds to reach a steady state, and checks that the rest add nothing. */
async function assertBounded(rounds: number, act: (round: number) => Promise<unknown>): Promise<void> {
  for (let round = 0; round < rounds / 10; round++) await act(round);
  const { memory } = await init();
  const before = memory.buffer.byteLength;
  for (let round = rounds / 10; round < rounds; round++) await act(round);
  const growth = memory.buffer.byteLength - before;
  assert.ok(growth <= SLACK_BYTES, `Memory grew by ${growth} bytes`);
}

it("frees the memory of a workspace that is closed", () =>
  assertBounded(1_000, async (round) => {
    await (await createWorkspace({ files: [{ path: "a.txt", content: round + TEXT }] })).close();
  }));

it("stays within bounds through 10,000 edits of one file", async () => {
  const { tools } = await createWorkspace({ files: [{ path: "a.txt", content: `<0>\n${TEXT}` }] });
  await assertBounded(10_000, (round) =>
    tools.editFile({ path: "a.txt", oldText: `<${round}>`, newText: `<${round + 1}>` }),
  );
  assert.equal((await tools.readFile({ path: "a.txt" })).content, `<10000>\n${TEXT}`);
});
