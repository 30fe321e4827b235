import { packageCode, page } from "../build/javascript.ts";
import { runIfStale } from "../build/step.ts";
import { bindings, compile, WASM_MODULES } from "../build/wasm.ts";
import { wireTypes } from "../build/wire-types.ts";
import { exclusively } from "../lock.js";
import { root } from "../paths.js";
import { installWasmBindgen, setUpRust } from "../setup/rust.ts";
import { ScriptError } from "../shell.js";

const SCRIPT_STEPS = [wireTypes, packageCode, page];
const STEP_NAMES = [...WASM_MODULES, ...SCRIPT_STEPS].map(({ name }) => name);

/**
 * Builds what is stale. Naming steps limits the build to them, and `--no-cargo` starts from the
 * crates as they were last compiled. With `VIBY_SKIP_BUILD` set, it does nothing.
 */
export default async function build(args: string[] = []): Promise<void> {
  const names = args.filter((arg) => arg !== "--no-cargo");
  if (!names.every((name) => STEP_NAMES.includes(name))) {
    throw new ScriptError(`Usage: npm run build -- [--no-cargo] [${STEP_NAMES.join("] [")}]`);
  }
  if (process.env.VIBY_SKIP_BUILD) return;
  const isWanted = ({ name }: { name: string }) => names.length === 0 || names.includes(name);

  await exclusively(root, "build", async () => {
    const modules = WASM_MODULES.filter(isWanted);
    if (modules.length > 0) {
      await setUpRust();
      // Each has long stretches on one core, so a first build is quicker with both at once.
      const [wasmBindgen] = await Promise.all([installWasmBindgen(), args.includes("--no-cargo") || compile(modules)]);
      for (const module of modules) await runIfStale(bindings(module, wasmBindgen));
    }
    for (const step of SCRIPT_STEPS.filter(isWanted)) await runIfStale(step);
  });
}
