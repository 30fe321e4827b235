import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { npmBin } from "../paths.js";
import { WASM_TARGET } from "../setup/rust.ts";
import { outputOf, run, ScriptError } from "../shell.js";
import type { Step } from "./step.ts";

export interface WasmModule {
  name: string;
  crate: string;
  profile: string;
  /** Whether wasm-opt shrinks it, which pays only for what a browser downloads. */
  shrink: boolean;
  /** Whether it also comes as base64 in a script, which is the one form that every server bundler carries along. */
  inline: boolean;
}

export const WASM_MODULES: WasmModule[] = [
  { name: "worker", crate: "viby-edge-worker", profile: "release", shrink: false, inline: false },
  { name: "client", crate: "viby-web-client", profile: "browser", shrink: true, inline: true },
  { name: "workspace", crate: "viby-web-workspace", profile: "browser", shrink: true, inline: true },
];

/** What rustc and wasm-bindgen emit. wasm-opt refuses a module that uses a feature it was not told of. */
const WASM_FEATURES = ["simd", "bulk-memory", "reference-types", "multivalue", "nontrapping-float-to-int", "sign-ext"];

/** One cargo call for each module: in a shared one, the server's features of `core` would reach the client. */
export async function compile(modules: WasmModule[]): Promise<void> {
  for (const { crate, profile } of modules) {
    await run("cargo", ["build", "--target", WASM_TARGET, "--profile", profile, "--package", crate]);
  }
}

/** Turns a compiled crate into a module with its JavaScript glue and types. */
export function bindings({ name, crate, profile, shrink, inline }: WasmModule, wasmBindgen: string): Step {
  const artifact = join(targetDir(), WASM_TARGET, profile, `${crate.replaceAll("-", "_")}.wasm`);
  return {
    name,
    inputs: [artifact],
    output: `pkg/wasm/${name}`,
    async make(folder) {
      await run(wasmBindgen, [artifact, "--target", "web", "--out-dir", folder, "--out-name", name]);
      const wasm = join(folder, `${name}_bg.wasm`);
      const features = WASM_FEATURES.map((feature) => `--enable-${feature}`);
      if (shrink) await run(npmBin("wasm-opt"), ["-Oz", ...features, wasm, "-o", wasm]);
      if (inline) await writeBase64Module(wasm, join(folder, `${name}_base64`));
    },
  };
}

async function writeBase64Module(file: string, stem: string): Promise<void> {
  await writeFile(`${stem}.js`, `export default "${await readFile(file, "base64")}";\n`);
  await writeFile(`${stem}.d.ts`, "declare const base64: string;\nexport default base64;\n");
}

function targetDir(): string {
  const metadata = outputOf("cargo", ["metadata", "--no-deps", "--format-version", "1"]);
  if (!metadata) throw new ScriptError("Cargo cannot read the workspace. `cargo metadata --no-deps` shows why.");
  return JSON.parse(metadata).target_directory;
}
