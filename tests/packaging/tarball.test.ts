// The packed tarball, installed once in a sample project that has no configuration for any of its tools.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, describe, it, type TestContext } from "node:test";
import { chromium, type Page } from "playwright-core";
import { freePort, LOOPBACK } from "../../scripts/local/ports.ts";
import { startWorker } from "../../scripts/local/worker.ts";
import { findChromium } from "../../scripts/setup/system.ts";
import { json, serve } from "../support/loopback.ts";
import { PATIENCE_MS } from "../support/wait.ts";
import { Installation } from "./installation.ts";
import { serveFolder } from "./static-site.ts";

/** What `sample/src/exercise.js` gives when all is well. */
const WORKS = { health: { status: "ok" }, contents: ["first, edited", "second, edited"] };

const sample = await Installation.create();
after(() => sample.remove());
const site = await serveFolder(sample.folder);
after(() => site[Symbol.dispose]());
const api = await serve(json(200, WORKS.health, { "access-control-allow-origin": "*" }));
after(api.close);
const browser = await chromium.launch({ executablePath: findChromium() });
after(() => browser.close());

async function open(t: TestContext, url: string): Promise<Page> {
  const page = await browser.newPage();
  t.after(() => page.close());
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => t.diagnostic(`${error}`));
  await page.goto(url);
  await page.waitForFunction("'exercise' in window");
  return page;
}

const exercise = (page: Page) => page.evaluate(`exercise(${JSON.stringify(api.url)})`);

async function worksInPage(t: TestContext, url: string): Promise<void> {
  assert.deepEqual(await exercise(await open(t, url)), WORKS);
}

async function worksOnServer(url: string): Promise<void> {
  const response = await fetch(`${url}?${new URLSearchParams({ baseUrl: api.url })}`);
  assert.deepEqual(await response.json(), WORKS);
}

it("passes publint", async () => {
  assert.match(await sample.run("publint", "run", sample.tarball, "--strict"), /All good/);
});

it("passes arethetypeswrong, as an ES module", async () => {
  const report = await sample.run("attw", sample.tarball, "--profile", "esm-only", "--no-definitely-typed");
  assert.match(report, /viby-edge\/worker/);
});

it("works in Node", async () => {
  const script = `import { exercise } from "./src/exercise.js"; console.log(JSON.stringify(await exercise("${api.url}")));`;
  assert.deepEqual(JSON.parse(await sample.node("--input-type=module", "--eval", script)), WORKS);
});

it("works in a Worker", async (t) => {
  const worker = await startWorker({
    entry: join(sample.folder, "src/worker.js"),
    port: await freePort(),
    stateDir: join(sample.folder, ".state"),
    // The binding must name a database, but the sample never connects to it.
    databaseUrl: `postgres://unused:unused@${new URL(api.url).host}/unused`,
    vars: {},
    quiet: true,
  });
  t.after(() => worker.stop());
  await worksOnServer(worker.url);
});

it("works in Vite's dev server", async (t) => {
  await using vite = await sample.serve("vite", "dev", "--host", LOOPBACK);
  await worksInPage(t, vite.url);
});

it("works in a Vite build", async (t) => {
  await sample.run("vite", "build");
  using built = await serveFolder(join(sample.folder, "dist"));
  await worksInPage(t, built.url);
});

it("works in a webpack build", async (t) => {
  await sample.run("webpack", "--mode", "production");
  await worksInPage(t, `${site.url}/webpack.html`);
});

for (const bundler of ["turbopack", "webpack"]) {
  it(`works in Next.js with ${bundler}`, async (t) => {
    await sample.run("next", "build", `--${bundler}`);
    await using next = await sample.serve("next", "start", "--hostname", LOOPBACK);
    await t.test("in a route", () => worksOnServer(`${next.url}/api`));
    await t.test("in a client component", (t) => worksInPage(t, next.url));
  });
}

describe("in a plain module script", () => {
  const url = `${site.url}/plain.html`;

  it("fetches and instantiates each of the two modules once for calls that overlap, and not before them", async (t) => {
    const page = await open(t, url);
    await page.evaluate(() => {
      const { instantiateStreaming } = WebAssembly;
      WebAssembly.instantiateStreaming = (...args) => {
        performance.mark("instantiate");
        return instantiateStreaming(...args);
      };
    });
    const loads = () =>
      page.evaluate(() => ({
        fetches: performance.getEntriesByType("resource").filter(({ name }) => name.endsWith(".wasm")).length,
        instantiations: performance.getEntriesByName("instantiate").length,
      }));

    assert.deepEqual(await loads(), { fetches: 0, instantiations: 0 });
    assert.deepEqual(await exercise(page), WORKS);
    assert.deepEqual(await loads(), { fetches: 2, instantiations: 2 });
  });

  const failures = {
    "a page in its place": { contentType: "text/html", body: "<!doctype html>" },
    "a 404": { status: 404 },
    "a file that is cut short": { contentType: "application/wasm", body: "\0asm" },
  };
  for (const [failure, response] of Object.entries(failures)) {
    it(`names the wasm's URL after ${failure}, and loads it at the next call`, async (t) => {
      const page = await open(t, url);
      const wasm = `${site.url}/node_modules/viby-edge/pkg/wasm/client/client_bg.wasm`;
      await page.route(wasm, (route) => route.fulfill(response), { times: 1 });
      await assert.rejects(exercise(page), (error: Error) => error.message.includes(`WebAssembly from ${wasm}`));
      assert.deepEqual(await exercise(page), WORKS);
    });
  }
});
