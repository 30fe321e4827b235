// The vendors publish their request formats as the types of their SDKs. A body is checked by compiling it as one.
import { spawnSync } from "node:child_process";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";

const modules = join(import.meta.dirname, "../../node_modules");

const DEFINITIONS = {
  messages: ["@anthropic-ai/sdk/resources/messages", "MessageCreateParamsStreaming"],
  responses: ["openai/resources/responses/responses", "ResponseCreateParamsStreaming"],
  completions: ["openai/resources/chat/completions", "ChatCompletionCreateParamsStreaming"],
} as const;

export type Definition = keyof typeof DEFINITIONS;

/** What the compiler objects to in these JSON bodies, unknown fields included. Empty if they all conform. */
export async function violations(definition: Definition, bodies: string[]): Promise<string> {
  const [module, type] = DEFINITIONS[definition];
  // Under node_modules, so that the imports resolve.
  await mkdir(join(modules, ".cache"), { recursive: true });
  const dir = await mkdtemp(join(modules, ".cache/viby-definitions-"));
  try {
    const compilerOptions = { strict: true, noEmit: true, skipLibCheck: true, module: "nodenext", types: [] };
    await writeFile(join(dir, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["bodies.mts"] }));
    await writeFile(
      join(dir, "bodies.mts"),
      `import type { ${type} } from "${module}";\nexport const bodies: ${type}[] = [\n${bodies.join(",\n")}\n];\n`,
    );
    const tsc = spawnSync(join(modules, ".bin/tsc"), ["--project", dir, "--pretty", "false"], { encoding: "utf8" });
    return tsc.status === 0 ? "" : `tsc failed: ${tsc.error ?? tsc.stdout + tsc.stderr}`;
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
