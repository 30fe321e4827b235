import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type BrowserContext, chromium } from "playwright-core";
import { copyBrowserWasm } from "../../../scripts/build/javascript.ts";
import { signToken } from "../../../scripts/local/token.ts";
import { findChromium } from "../../../scripts/setup/system.ts";
import { serveFolder } from "../../packaging/static-site.ts";
import type { Round } from "../cases/case.ts";
import { startLocalServer, temporaryFolder } from "../local.ts";
import type { ProjectSize } from "../projects/project.ts";
import { bundle } from "./bundle.ts";
import type { Api, Subject } from "./page/subject.ts";
import type { WorkloadName, workloads } from "./page/workloads.ts";

/** Without these, Chromium rounds its clock to 0.1 ms, which is longer than a write takes. */
const ISOLATED = { "cross-origin-opener-policy": "same-origin", "cross-origin-embedder-policy": "require-corp" };

/** One side of the comparison, in a tab and so a heap of its own. */
export interface Tab {
  offers(part: keyof Subject): boolean;
  prepare(workload: WorkloadName, size: ProjectSize): Round;
}

/** Starts Chromium, and the Worker that stored workspaces are first opened from. `stack` stops both. */
export async function openTabs(stack: AsyncDisposableStack, peerModule: string | undefined) {
  const folder = await temporaryFolder(stack);
  await writeSite(folder, {
    ours: ["./page/viby.ts"],
    peer: ["./page/fflate.ts", "./page/git.ts", ...(peerModule ? [peerModule] : [])],
  });
  const site = stack.use(await serveFolder(folder, ISOLATED));

  const { url, credentials } = await startLocalServer(stack, { VIBY_ALLOWED_ORIGINS: site.url });
  const api = { url, token: await signToken({ ...credentials, tenantId: "bench", userId: "bench" }) };

  // A profile that is not persistent would keep IndexedDB in memory.
  const profile = await chromium.launchPersistentContext(await temporaryFolder(stack), {
    executablePath: findChromium(),
    handleSIGINT: false,
    handleSIGTERM: false,
  });
  stack.defer(() => profile.close());
  return {
    ours: await openTab(profile, `${site.url}/ours.js`, api),
    peer: await openTab(profile, `${site.url}/peer.js`, api),
    runtime: `Chromium ${profile.browser()?.version()}`,
  };
}

/** Each side becomes one script. Where its modules export the same name, the last one wins. */
async function writeSite(folder: string, sides: Record<string, string[]>): Promise<void> {
  await writeFile(join(folder, "index.html"), "<!doctype html><title>Benchmark</title>");
  await copyBrowserWasm(folder);
  for (const [side, modules] of Object.entries(sides)) {
    const parts = modules.map((path) => `...await import(${JSON.stringify(path)})`);
    const entry = `export * from "./page/workloads.ts"; export const subject = { ${parts} };`;
    await writeFile(join(folder, `${side}.js`), await bundle(entry));
  }
}

async function openTab(profile: BrowserContext, script: string, api: Api): Promise<Tab> {
  const page = await profile.newPage();
  await page.goto(new URL("/", script).href);
  const loaded = await page.evaluateHandle(
    (url): Promise<{ subject: Subject; workloads: typeof workloads }> => import(url),
    script,
  );
  const parts = await loaded.evaluate(({ subject }) => Object.keys(subject));
  return {
    offers: (part) => parts.includes(part),
    prepare: (name, size) => () =>
      loaded.evaluate(({ subject, workloads }, { name, ...input }) => workloads[name]({ subject, ...input }), {
        name,
        size,
        api,
      }),
  };
}
