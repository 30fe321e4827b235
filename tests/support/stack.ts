import { randomUUID } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { startScriptedModel } from "viby-edge/testing";
import type { Scope } from "viby-edge/worker";
import { migrate } from "../../pkg/src/cli/migrations.ts";
import { freePort } from "../../scripts/local/ports.ts";
import { startPostgres } from "../../scripts/local/postgres.ts";
import { signToken } from "../../scripts/local/token.ts";
import { startWorker } from "../../scripts/local/worker.ts";
import { Caller } from "./caller.ts";
import { Contract } from "./contract.ts";
import { respond } from "./scripts.ts";
import { Stores } from "./stores.ts";
import { User } from "./user.ts";

export const JWT_SECRET = "a-secret-for-tests-and-nothing-else";

export interface Setup {
  /** Options of `createVibyWorker`, plus `cookieAuth` for the fixture's own `authenticate`. */
  options?: { basePath?: string; [option: string]: unknown };
  /** Worker variables. `undefined` takes a default away. */
  vars?: Record<string, string | undefined>;
}

export type Stack = Awaited<ReturnType<typeof startStack>>;

/** Starts PostgreSQL, the scripted model and the fixture Worker on workerd, until the calling file's tests end. */
export async function startStack(initial: Setup = {}) {
  const dir = await mkdtemp(join(tmpdir(), "viby-test-"));
  const running = new AsyncDisposableStack();
  running.defer(() => rm(dir, { recursive: true, force: true, maxRetries: 3 }));
  after(() => running.disposeAsync());

  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const model = running.adopt(await startScriptedModel({ respond }), (started) => started.close());
  const postgres = running.adopt(await startPostgres({ dir: join(dir, "postgres") }), (started) => started.stop());
  await migrate(postgres.url);

  const launch = ({ options = {}, vars }: Setup) =>
    startWorker({
      entry: join(import.meta.dirname, "fixture-worker.ts"),
      port,
      stateDir: dir,
      databaseUrl: postgres.url,
      vars: {
        FIXTURE_OPTIONS: JSON.stringify(options),
        VIBY_JWT_SECRET: JWT_SECRET,
        VIBY_MODEL: "openai-compatible/scripted",
        OPENAI_BASE_URL: model.url,
        OPENAI_API_KEY: "scripted-key",
        ...vars,
      },
      quiet: true,
    });
  let worker = await launch(initial);
  running.defer(() => worker.stop());

  const url = origin + (initial.options?.basePath ?? "/api/viby");
  const api = { url, contract: new Contract(await (await fetch(`${url}/openapi.json`)).json()) };

  return {
    api,
    origin,
    model,
    postgres,
    stores: new Stores({ databaseUrl: postgres.url, origin, stateDir: dir }),
    anonymous: new Caller(api),
    logs: () => worker.logs(),

    /** A user of a tenant that nobody else uses, unless `scope` says otherwise. */
    async user(scope: Partial<Scope> = {}): Promise<User> {
      const whole = { tenantId: randomUUID(), userId: randomUUID(), ...scope };
      return new User(api, whole, await signToken({ secret: JWT_SECRET, ...whole }));
    },

    /** Ends the Worker with SIGKILL, runs `meanwhile`, and starts it again on the same port and storage. */
    async crash(meanwhile?: () => unknown): Promise<void> {
      await worker.kill();
      await meanwhile?.();
      worker = await launch(initial);
    },

    /** Starts the Worker again with another set-up. */
    async redeploy(setup: Setup): Promise<void> {
      await worker.stop();
      worker = await launch(setup);
    },

    /** Fires the cron trigger. */
    runSchedule: () => fetch(`${origin}/__scheduled`),
  };
}
