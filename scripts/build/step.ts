import { createHash } from "node:crypto";
import { existsSync, globSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { inRepo, root } from "../paths.js";
import { say } from "../shell.js";

/** A part of the build that makes one folder. */
export interface Step {
  name: string;
  /** The files that decide what it makes, as paths or globs from the root of the checkout. */
  inputs: string[];
  /** The folder that it makes, from the root of the checkout. */
  output: string;
  /** Fills `folder`, which starts empty and then takes the place of `output`. */
  make(folder: string): Promise<unknown>;
}

/** A change to the tools or to the build itself makes every step stale. */
const COMMON_INPUTS = ["package-lock.json", "scripts/build/*"];

/** Runs a step, unless its output was made from exactly these inputs. */
export async function runIfStale({ name, inputs, output, make }: Step): Promise<void> {
  const folder = inRepo(output);
  const stamp = inRepo("node_modules/.cache/viby-edge", name);
  const digest = digestOf([...COMMON_INPUTS, ...inputs]);
  if (existsSync(folder) && existsSync(stamp) && readFileSync(stamp, "utf8") === digest) return;

  say(`Building ${output}.`);
  // A step that fails leaves the last good output, and one that succeeds leaves no stale file.
  const draft = `${folder}.draft`;
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft, { recursive: true });
  try {
    await make(draft);
    rmSync(stamp, { force: true });
    rmSync(folder, { recursive: true, force: true });
    renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  mkdirSync(dirname(stamp), { recursive: true });
  writeFileSync(stamp, digest);
}

function digestOf(inputs: string[]): string {
  const hash = createHash("sha256");
  const paths = inputs.flatMap((input) => (input.includes("*") ? globSync(input, { cwd: root }).sort() : input));
  for (const path of paths) {
    const file = resolve(root, path);
    const stats = statSync(file);
    if (stats.isFile()) hash.update(`${path}\0${stats.size}\0`).update(readFileSync(file));
  }
  return hash.digest("hex");
}
