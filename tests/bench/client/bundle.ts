import { readFile } from "node:fs/promises";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { BROWSER_WASM } from "../../../scripts/build/javascript.ts";
import { inRepo } from "../../../scripts/paths.js";

/** A module with all that it imports, minified for a browser. */
export async function bundle(contents: string): Promise<string> {
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: import.meta.dirname },
    bundle: true,
    format: "esm",
    minify: true,
    write: false,
  });
  return outputFiles.map(({ text }) => text).join("");
}

const gzippedKb = (file: string | Buffer) => gzipSync(file, { level: 9 }).length / 1000;

export const scriptKb = async () => gzippedKb(await bundle('export * from "viby-edge";'));

export async function wasmKb(): Promise<number> {
  const modules = await Promise.all(BROWSER_WASM.map((file) => readFile(inRepo("pkg", file))));
  return modules.reduce((sum, module) => sum + gzippedKb(module), 0);
}
