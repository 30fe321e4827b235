// Chromium on the real Worker, with a bare page that imports the package and nothing else.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, type TestContext } from "node:test";
import { type BrowserContext, chromium, type JSHandle, type Page, type Request } from "playwright-core";
import type * as Package from "viby-edge";
import { findChromium } from "../../scripts/setup/system.ts";
import type { ClientOptions } from "../support/mock-api.ts";
import { startStack } from "../support/stack.ts";
import type { User } from "../support/user.ts";
import { PATIENCE_MS } from "../support/wait.ts";
import type { Workspace } from "../support/workspaces.ts";

declare global {
  const viby: typeof Package;
}

export const ENTRY = "/pkg/dist/entries/browser.js";
const PAGE = `<!doctype html><link rel="icon" href="data:,">
  <script type="module">import * as viby from "${ENTRY}"; globalThis.viby = viby;</script>`;

/** Runs the stack and Chromium until the calling file's tests end. */
export async function startBrowser() {
  const stack = await startStack();
  const browser = await chromium.launch({ executablePath: findChromium() });
  after(() => browser.close());

  return {
    stack,
    /** A browser profile with empty storage. The test fails if one of its pages throws. */
    async newProfile(t: TestContext): Promise<Profile> {
      const context = await browser.newContext({ baseURL: stack.origin });
      context.setDefaultTimeout(PATIENCE_MS);
      const errors: Error[] = [];
      context.on("weberror", (event) => errors.push(event.error()));
      t.after(async () => {
        await context.close();
        assert.deepEqual(errors, []);
      });
      // These stand in for an app's service worker: its own files load offline, and the API does not.
      await context.route("/", (route) => route.fulfill({ contentType: "text/html", body: PAGE }));
      await context.route("/pkg/**", (route) =>
        route.fulfill({ path: join(import.meta.dirname, "../..", new URL(route.request().url()).pathname) }),
      );
      return new Profile(context);
    },
  };
}

export class Profile {
  readonly context: BrowserContext;
  /** Each request that a tab has made of the API. */
  readonly requests: Request[] = [];

  constructor(context: BrowserContext) {
    this.context = context;
    context.on("request", (request) => request.url().includes("/api/") && this.requests.push(request));
  }

  /** A new tab, signed in as this user. */
  async newTab(user: User, options: Pick<ClientOptions, "scope"> = { scope: user.scope }): Promise<Tab> {
    const tab = new Tab(await this.context.newPage(), { headers: user.headers, retries: 0, ...options });
    await tab.page.goto("/");
    return tab;
  }

  /** A new tab with a chat's workspace open. */
  async open(user: User, chat: { id: string }, options?: Pick<ClientOptions, "scope">): Promise<Editor> {
    return (await this.newTab(user, options)).open(chat);
  }
}

export class Tab {
  readonly page: Page;
  readonly #options: ClientOptions;

  constructor(page: Page, options: ClientOptions) {
    this.page = page;
    this.#options = options;
  }

  client() {
    return this.page.evaluateHandle(
      (options) => viby.createVibyWebClient(options as ClientOptions),
      this.#options as object,
    );
  }

  async open({ id }: { id: string }, versionId?: string): Promise<Editor> {
    const client = await this.client();
    const open = client.evaluateHandle(({ workspaces }, { id, ...options }) => workspaces.open(id, options), {
      id,
      versionId,
    });
    return new Editor(this, await open);
  }
}

/** A workspace in a tab. */
export class Editor {
  readonly tab: Tab;
  readonly workspace: JSHandle<Workspace>;

  constructor(tab: Tab, workspace: JSHandle<Workspace>) {
    this.tab = tab;
    this.workspace = workspace;
  }

  read = (path: string) =>
    this.workspace.evaluate(async ({ tools }, path) => (await tools.readFile({ path })).content, path);
  write = (path: string, content: string) =>
    this.workspace.evaluate(({ tools }, file) => tools.writeFile(file), { path, content });
  commit = (summary: string) => this.workspace.evaluate((workspace, summary) => workspace.commit({ summary }), summary);
  sync = () => this.workspace.evaluate((workspace) => workspace.sync());
  state = () => this.workspace.evaluate((workspace) => workspace.state);
  conflicts = () => this.workspace.evaluate((workspace) => workspace.conflicts());

  resolve(...answer: Parameters<Workspace["resolve"]>) {
    return this.workspace.evaluate((workspace, answer) => workspace.resolve(...answer), answer);
  }

  /** Collects in the page the paths that a subscriber hears of. */
  async listen(): Promise<() => Promise<string[]>> {
    const heard = await this.workspace.evaluateHandle((workspace) => {
      const heard: string[] = [];
      workspace.subscribe(({ paths }) => heard.push(...paths));
      return heard;
    });
    return () => heard.jsonValue();
  }
}
