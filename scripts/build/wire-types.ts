import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { inRepo } from "../paths.js";
import type { Step } from "./step.ts";

const OPENAPI = "docs/openapi.json";
const TOOLS = "docs/tools.json";

/** Gives each schema of the OpenAPI document a TypeScript type of the same name, and makes a module of the tools. */
export const wireTypes: Step = {
  name: "types",
  inputs: [OPENAPI, TOOLS],
  output: "pkg/src/generated",
  async make(folder) {
    const { compile } = await import("json-schema-to-typescript");
    const openapi = await readFile(inRepo(OPENAPI), "utf8");
    const { schemas } = JSON.parse(openapi.replaceAll("#/components/schemas/", "#/$defs/")).components;
    const source = await compile({ type: "object", $defs: schemas }, "Root", {
      bannerComment: `// Generated from ${OPENAPI} by \`npm run build\`. Do not edit.`,
      unreachableDefinitions: true,
      additionalProperties: false,
      ignoreMinAndMaxItems: true,
    });
    const tools = await readFile(inRepo(TOOLS), "utf8");
    await writeFile(
      join(folder, "tools.ts"),
      `// Generated from ${TOOLS}. Do not edit.\nexport const TOOLS = ${tools}`,
    );
    // The root schema is only there to hold the others.
    await writeFile(join(folder, "wire.ts"), source.replace(/^export interface Root \{[^}]*\}\n/m, ""));
  },
};
