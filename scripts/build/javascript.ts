import { chmod, cp } from "node:fs/promises";
import { join } from "node:path";
import { inRepo, npmBin } from "../paths.js";
import { run } from "../shell.js";
import type { Step } from "./step.ts";

export const BROWSER_WASM = ["wasm/client/client_bg.wasm", "wasm/workspace/workspace_bg.wasm"];

/** Unlike Vite, esbuild does not follow `new URL(path, import.meta.url)`. This puts the wasm where that points. */
export async function copyBrowserWasm(siteRoot: string): Promise<void> {
  for (const file of BROWSER_WASM) await cp(inRepo("pkg", file), join(siteRoot, file));
}

/** The published JavaScript and its declarations, file for file. */
export const packageCode: Step = {
  name: "package",
  inputs: ["pkg/src/**", "pkg/wasm/*/*.d.ts", "pkg/tsconfig.json", "tsconfig.json"],
  output: "pkg/dist",
  async make(folder) {
    await run(npmBin("tsc"), ["--project", "pkg", "--outDir", folder]);
    await chmod(join(folder, "cli/main.js"), 0o755);
  },
};

/** The example's page. */
export const page: Step = {
  name: "page",
  inputs: ["examples/basic/page/**", "pkg/dist/**", "pkg/wasm/client/**", "pkg/wasm/workspace/**"],
  output: "examples/basic/dist",
  async make(folder) {
    const { build } = await import("esbuild");
    await build({
      entryPoints: ["main.ts", "style.css", "index.html"].map((file) => inRepo("examples/basic/page", file)),
      loader: { ".html": "copy" },
      outdir: folder,
      bundle: true,
      format: "esm",
      minify: true,
      sourcemap: true,
    });
    await copyBrowserWasm(folder);
  },
};
