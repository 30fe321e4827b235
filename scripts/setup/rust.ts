import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { inRepo } from "../paths.js";
import { exitCodeOf, outputOf, prependToPath, run, ScriptError, which } from "../shell.js";
import { installOnce } from "./cache.js";

export const WASM_TARGET = "wasm32-unknown-unknown";

/** Makes sure that cargo is on the PATH and can build for WebAssembly. */
export async function setUpRust(): Promise<void> {
  if (!which("cargo")) {
    const cargo = which("cargo", [join(process.env.CARGO_HOME ?? join(homedir(), ".cargo"), "bin")]);
    if (!cargo) throw new ScriptError("Building needs Rust. Install it from https://rustup.rs, then try again.");
    prependToPath(dirname(cargo));
  }
  const libraries = outputOf("rustc", ["--print", "target-libdir", "--target", WASM_TARGET]);
  if (!libraries || !existsSync(libraries)) await rustupAdd("target", WASM_TARGET);
}

export async function setUpRustLinters(): Promise<void> {
  if (!outputOf("cargo", ["fmt", "--version"])) await rustupAdd("component", "rustfmt");
  if (!outputOf("cargo", ["clippy", "--version"])) await rustupAdd("component", "clippy");
}

/** The wasm-bindgen CLI of the same version as the crate, since no other can read its output. */
export async function installWasmBindgen(): Promise<string> {
  const lock = readFileSync(inRepo("Cargo.lock"), "utf8");
  const version = /^name = "wasm-bindgen"\r?\nversion = "(.+)"/m.exec(lock)?.[1];
  if (!version) throw new ScriptError("Cargo.lock names no wasm-bindgen. Restore it from git.");
  if (outputOf("wasm-bindgen", ["--version"]) === `wasm-bindgen ${version}`) return "wasm-bindgen";

  const args = ["install", "wasm-bindgen-cli", "--version", version, "--locked", "--bin", "wasm-bindgen", "--quiet"];
  const bin = await installOnce(`wasm-bindgen-${version}`, (folder) =>
    // The tool runs for a second or two, so optimising it fully would cost more than it saves.
    run("cargo", [...args, "--root", folder], { CARGO_PROFILE_RELEASE_OPT_LEVEL: "1" }),
  );
  return join(bin, "wasm-bindgen");
}

async function rustupAdd(kind: "target" | "component", name: string): Promise<void> {
  if (which("rustup") && (await exitCodeOf("rustup", [kind, "add", name])) === 0) return;
  throw new ScriptError(
    `Rust's ${name} ${kind} is missing. As the user who owns the toolchain, run: rustup ${kind} add ${name}`,
  );
}
