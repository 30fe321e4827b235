import { readFile } from "node:fs/promises";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

export const WASM = new URL(import.meta.resolve("viby-edge/client.wasm"));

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

export const wasmKb = async () => gzippedKb(await readFile(WASM));
