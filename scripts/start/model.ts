import { onShutDown } from "../shutdown.js";
import { defaultModelFor, type Vars } from "./settings.ts";

export interface Model {
  /** What to add to the Worker's variables. */
  vars: Vars;
  description: string;
}

/** Uses `VIBY_MODEL`, or else the vendor whose key is set, or else starts the example's scripted model. */
export async function prepareModel(vars: Vars): Promise<Model> {
  if (vars.VIBY_MODEL) return { vars: {}, description: vars.VIBY_MODEL };

  const fallback = defaultModelFor(vars);
  if (fallback) {
    const description = `${fallback.model}, because ${fallback.key} is set. VIBY_MODEL chooses another.`;
    return { vars: { VIBY_MODEL: fallback.model }, description };
  }

  // It is built on the package, which a fresh clone has only just compiled.
  const { startDemoModel } = await import("../../examples/basic/scripted/model.ts");
  const { url, close } = await startDemoModel();
  onShutDown(close);
  return {
    vars: { VIBY_MODEL: "openai-compatible/scripted", OPENAI_BASE_URL: url, LOCAL_SCRIPTED_MODEL: "true" },
    description:
      "a script, not a language model. For a real one, start with ANTHROPIC_API_KEY or\n" +
      "OPENAI_API_KEY set, or with VIBY_MODEL=openai-compatible/<id> and OPENAI_BASE_URL.",
  };
}
