import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, type TestContext } from "node:test";
import { chromium, type Locator, type Page } from "playwright-core";
import { findChromium } from "../../scripts/setup/system.ts";
import { startCluster } from "../cli/database.ts";
import { App } from "../smoke/app.ts";
import { PATIENCE_MS } from "../support/wait.ts";

/** Runs `npm start` on real PostgreSQL, and Chromium, until the calling file's tests end. */
export async function startExample(env: NodeJS.ProcessEnv = {}) {
  const cluster = await startCluster();
  const app = await App.create({ DATABASE_URL: cluster.url, ...env });
  after(() => app[Symbol.asyncDispose]());
  const browser = await chromium.launch({ executablePath: findChromium() });
  after(() => browser.close());
  await app.start();

  return {
    app,
    /** Opens the page in a new profile. The test fails if the page throws. */
    async open(t: TestContext): Promise<ExamplePage> {
      const page = await browser.newPage();
      page.setDefaultTimeout(PATIENCE_MS);
      const errors: Error[] = [];
      page.on("pageerror", (error) => errors.push(error));
      t.after(async () => {
        await page.close();
        assert.deepEqual(errors, []);
      });
      await page.goto(app.url);
      return new ExamplePage(page);
    },
  };
}

/** The example's page, found by roles and names as a reader would. */
export class ExamplePage {
  readonly page: Page;
  readonly conversation: Locator;
  readonly files: Locator;
  readonly viewer: Locator;
  readonly versions: Locator;

  constructor(page: Page) {
    this.page = page;
    this.conversation = page.getByRole("region", { name: "Conversation" });
    this.files = page.getByRole("navigation", { name: "Files" }).getByRole("button");
    this.viewer = page.getByRole("region", { name: "File", exact: true });
    this.versions = page.getByRole("combobox", { name: "Version" });
  }

  async send(prompt: string): Promise<void> {
    const box = this.page.getByRole("textbox", { name: "Prompt" });
    await box.fill(prompt);
    await box.press("Enter");
  }

  click(name: string): Promise<void> {
    return this.page.getByRole("button", { name, exact: true }).click();
  }

  /** Waits until the page shows this version. */
  async showsVersion(number: number): Promise<void> {
    await this.versions.locator("option:checked", { hasText: `Version ${number} ` }).waitFor({ state: "attached" });
  }

  async import(name: string, archive: Uint8Array): Promise<void> {
    const [chooser] = await Promise.all([this.page.waitForEvent("filechooser"), this.click("Import ZIP")]);
    await chooser.setFiles({ name, mimeType: "application/zip", buffer: Buffer.from(archive) });
  }

  async download(): Promise<Uint8Array> {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.click("Download ZIP")]);
    return readFile(await download.path());
  }
}
