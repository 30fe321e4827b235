import type { Unstable_RawConfig } from "wrangler";
import { inRepo } from "../paths.js";

/** The example's wrangler file, which is the one place where the Worker's bindings are declared. */
export const PRODUCTION_CONFIG = "examples/basic/wrangler.jsonc";

export async function readProductionConfig(): Promise<Unstable_RawConfig> {
  // Wrangler takes a second to load, which only the callers that need it should pay.
  const { experimental_readRawConfig } = await import("wrangler");
  return experimental_readRawConfig({ config: inRepo(PRODUCTION_CONFIG) }).rawConfig;
}
