import { findPostgres } from "../local/postgres.ts";
import { isRoot, run, ScriptError, say, which } from "../shell.js";
import { installFromConda } from "./cache.js";

const CHROMIUM_NAMES = ["chromium", "chromium-browser", "google-chrome", "Chromium", "Google Chrome"];
const MAC_APPS = ["/Applications/Chromium.app/Contents/MacOS", "/Applications/Google Chrome.app/Contents/MacOS"];

/** The browser for the tests: `CHROMIUM_PATH`, or else an installed Chromium or Chrome. */
export function findChromium(): string | undefined {
  return process.env.CHROMIUM_PATH || CHROMIUM_NAMES.map((name) => which(name, MAC_APPS)).find(Boolean);
}

export async function setUpChromium(): Promise<void> {
  if (findChromium() || (await installWithApt("chromium"))) return;
  throw new ScriptError(
    "The browser tests need Chromium or Chrome. Install one (`sudo apt-get install chromium`), " +
      "or set CHROMIUM_PATH to its program.",
  );
}

export async function setUpPostgres(): Promise<void> {
  if (findPostgres() || (await installWithApt("postgresql"))) return;
  // Root runs the server as `nobody`, who could not reach a copy in root's cache.
  if (!isRoot && (await installFromConda("postgresql", "postgresql"))) return;
  throw new ScriptError(
    "This needs PostgreSQL's server programs on the PATH. Install them " +
      "(`sudo apt-get install postgresql`, or `brew install postgresql`); no server has to be running.",
  );
}

async function installWithApt(name: string): Promise<boolean> {
  if (!isRoot || !which("apt-get")) return false;
  say(`Installing ${name} with apt.`);
  await run("apt-get", ["update", "-qq"]);
  await run("apt-get", ["install", "-qq", "--no-install-recommends", name], { DEBIAN_FRONTEND: "noninteractive" });
  return true;
}
