import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { root } from "../paths.js";
import { ScriptError } from "../shell.js";

export type Vars = Record<string, string>;

export interface Settings {
  port: number;
  stateDir: string;
  /** Undefined for the embedded database. */
  databaseUrl: string | undefined;
  /** The part of the environment that is the Worker's. */
  vars: Vars;
}

const DEFAULT_PORT = "8787";
const FOR_THE_WORKER = /^(VIBY_(?!STATE_DIR$|SKIP_BUILD$)|(ANTHROPIC|OPENAI)_(API_KEY|BASE_URL)$)/;

/** In order of preference. */
const DEFAULT_MODELS = [
  { key: "ANTHROPIC_API_KEY", model: "anthropic/claude-sonnet-5-6" },
  { key: "OPENAI_API_KEY", model: "openai/gpt-6.2-sol" },
];

/** Reads the variables that `npm start` takes. One that is empty counts as unset. */
export function readSettings(env: NodeJS.ProcessEnv): Settings {
  const port = env.PORT || DEFAULT_PORT;
  if (!/^\d+$/.test(port) || Number(port) < 1 || Number(port) > 65_535) {
    throw new ScriptError(`PORT must be a number from 1 to 65535, not "${port}".`);
  }
  const databaseUrl = env.DATABASE_URL || undefined;
  if (databaseUrl && !URL.parse(databaseUrl)?.hostname.match(/^[^%]+$/)) {
    throw new ScriptError(
      "DATABASE_URL must look like postgres://user:password@host:5432/database, " +
        "with any of / ? # @ % in its parts percent-encoded. A Worker cannot use a Unix socket.",
    );
  }

  const vars: Vars = {};
  for (const [name, value] of Object.entries(env)) {
    if (value && FOR_THE_WORKER.test(name)) vars[name] = value;
  }
  return { port: Number(port), stateDir: resolve(root, env.VIBY_STATE_DIR || ".viby"), databaseUrl, vars };
}

/** The model to use when a vendor's key is set and `VIBY_MODEL` is not. */
export function defaultModelFor(vars: Vars): { key: string; model: string } | undefined {
  return DEFAULT_MODELS.find(({ key }) => vars[key]);
}

/** Adds this state folder's own keys, made on first use, where `vars` has none. */
export function withLocalKeys(vars: Vars, stateDir: string): Vars {
  const file = join(stateDir, "keys.json");
  if (!existsSync(file)) {
    const keys = { VIBY_JWT_SECRET: randomKey(), VIBY_SECRET_KEY: randomKey() };
    writeFileSync(`${file}.draft`, `${JSON.stringify(keys, null, 2)}\n`, { mode: 0o600 });
    renameSync(`${file}.draft`, file);
  }
  const { VIBY_JWT_SECRET, VIBY_SECRET_KEY } = JSON.parse(readFileSync(file, "utf8"));
  // Whoever names a key set expects it to be the only way in.
  return { ...(!vars.VIBY_JWKS_URL && { VIBY_JWT_SECRET }), VIBY_SECRET_KEY, ...vars };
}

function randomKey(): string {
  return randomBytes(32).toString("base64");
}
