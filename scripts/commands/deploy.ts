import { messageOf } from "../../pkg/src/cli/database.ts";
import { assertConsistent, status } from "../../pkg/src/cli/migrations.ts";
import { PRODUCTION_CONFIG, readProductionConfig } from "../local/production-config.ts";
import { npmBin } from "../paths.js";
import { run, ScriptError, say } from "../shell.js";
import build from "./build.ts";

const MIGRATE = "DATABASE_URL=<direct connection> npx viby db migrate";

const NEEDS_RESOURCES = `${PRODUCTION_CONFIG} has no Hyperdrive id yet. Once for each account:
    npx wrangler login
    npx wrangler r2 bucket create viby
    npx wrangler hyperdrive create viby --caching-disabled --connection-string "$DATABASE_URL"
  Then put the id that the last command prints into that file.`;

const AFTERWARDS = `The Worker refuses requests until it has its schema, auth and a model. If this was its first deploy:
    ${MIGRATE}
    npx wrangler secret put VIBY_JWT_SECRET --config ${PRODUCTION_CONFIG}
  and likewise VIBY_MODEL and its vendor's API key. GET /api/viby/health checks the database.`;

/** Builds, then deploys the example's production Worker. The arguments go to `wrangler deploy`. */
export default async function deploy(args: string[]): Promise<void> {
  const isRehearsal = args.includes("--dry-run") || args.includes("--help");
  const hasOwnConfig = args.some((arg) => /^(--config|-c)(=|$)/.test(arg));

  const problems = [!hasOwnConfig && (await checkResources()), await checkDatabase()].filter(Boolean).join("\n- ");
  if (problems && !isRehearsal) throw new ScriptError(`Not ready to deploy:\n- ${problems}`);

  await build();
  const config = hasOwnConfig ? [] : ["--config", PRODUCTION_CONFIG];
  await run(npmBin("wrangler"), ["deploy", ...config, ...args], { WRANGLER_SEND_METRICS: "false" });

  if (problems) say(`Before a real deploy:\n- ${problems}`);
  if (!isRehearsal) say(AFTERWARDS);
}

async function checkResources(): Promise<string | undefined> {
  const { hyperdrive = [] } = await readProductionConfig();
  return hyperdrive.some(({ id }) => id?.startsWith("<")) ? NEEDS_RESOURCES : undefined;
}

/** A Worker that is ahead of its database answers 503, so the migrations go first. */
async function checkDatabase(): Promise<string | undefined> {
  if (!process.env.DATABASE_URL) return undefined;
  try {
    const statuses = await status(process.env.DATABASE_URL);
    assertConsistent(statuses);
    const isBehind = statuses.some(({ state }) => state === "pending");
    return isBehind ? `The database at DATABASE_URL has pending migrations. Run: ${MIGRATE}` : undefined;
  } catch (error) {
    return `${messageOf(error)} (Unset DATABASE_URL to deploy without this check.)`;
  }
}
