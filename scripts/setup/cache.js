import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { exclusively } from "../lock.js";
import { cacheDir } from "../paths.js";
import { run, say, which } from "../shell.js";

/**
 * Installs a tool into its own folder of the cache, unless an earlier run has finished doing so.
 * @param {string} name The folder's name.
 * @param {(folder: string) => Promise<void>} install
 * @returns {Promise<string>} The tool's `bin` folder.
 */
export async function installOnce(name, install) {
  const folder = join(cacheDir, name);
  if (!cachedBin(name)) {
    mkdirSync(cacheDir, { recursive: true });
    await exclusively(cacheDir, name, async () => {
      if (cachedBin(name)) return;
      say(`Installing ${name} into ${folder}. This happens once.`);
      rmSync(folder, { recursive: true, force: true });
      await install(folder);
      writeFileSync(join(folder, ".installed"), "");
    });
  }
  return join(folder, "bin");
}

/**
 * The `bin` folder of a tool that is in the cache, whole.
 * @param {string} name
 */
export function cachedBin(name) {
  return existsSync(join(cacheDir, name, ".installed")) ? join(cacheDir, name, "bin") : undefined;
}

/**
 * Installs a conda-forge package into the cache, if micromamba is there to do it.
 * @param {string} name The folder's name.
 * @param {string} spec
 * @returns {Promise<string | undefined>} The package's `bin` folder.
 */
export async function installFromConda(name, spec) {
  const micromamba = which("micromamba");
  if (!micromamba) return cachedBin(name);
  const options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"];
  // The machine's own root prefix may belong to another user.
  const env = { MAMBA_ROOT_PREFIX: join(cacheDir, "conda") };
  return installOnce(name, (folder) => run(micromamba, ["create", ...options, "--prefix", folder, spec], env));
}
