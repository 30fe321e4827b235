// The browser entry, run in Node with a stand-in for the fetch that brings its wasm.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { it, mock } from "node:test";
import { createVibyWebClient } from "../../pkg/dist/entries/browser.js";

const wasm = await readFile(new URL(import.meta.resolve("viby-edge/client.wasm")));
const download = mock.method(globalThis, "fetch", async () => {
  return new Response(wasm, { headers: { "content-type": "application/wasm" } });
});
const health = () => createVibyWebClient({ fetch: async () => Response.json({ status: "ok" }) }).health();

// The module loads once in a process, so these tests run in order and share it.
it("loads nothing until the first call", () => {
  assert.ok(Object.isFrozen(createVibyWebClient()));
  assert.equal(download.mock.callCount(), 0);
});

it("names the wasm's URL when a page comes in its place", async () => {
  const page = new Response("<!doctype html>", { headers: { "content-type": "text/html" } });
  download.mock.mockImplementationOnce(async () => page);
  await assert.rejects(health(), /client_bg\.wasm/);
});

it("loads again after a failure, once for all the calls that overlap", async () => {
  download.mock.resetCalls();
  assert.deepEqual(await Promise.all([health(), health(), health()]), Array(3).fill({ status: "ok" }));
  await health();
  assert.equal(download.mock.callCount(), 1);
});
