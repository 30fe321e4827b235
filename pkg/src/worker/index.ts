import {
  ChatObject,
  configure,
  handleRequest,
  handleSchedule,
  initSync,
  UserObject,
} from "../../wasm/worker/worker.js";
import module from "../../wasm/worker/worker_bg.wasm";
import type { VibyWebClient } from "../client/client.ts";
import { ConfigurationError } from "../client/errors.ts";
import { createVibyWebClient } from "../entries/workerd.ts";
import type { Scope, WorkerOptions } from "./options.ts";

export type * from "./options.ts";

initSync({ module });

/** Export it as the Worker's default, or call it from handlers of your own. It finds its bindings by itself. */
export interface VibyWorker {
  fetch(request: Request, env?: unknown, context?: unknown): Promise<Response>;
  /** Purges deleted chats whose retention has passed. */
  scheduled(controller?: unknown, env?: unknown, context?: unknown): Promise<void>;
  /** The typed client, acting in process as this user. Use it inside a handler. */
  forUser(scope: Scope): VibyWebClient;
}

/** Sets up the API. Call it once, at the top level of the Worker, so that the Durable Objects get its options too. */
export function createVibyWorker<Env>({ authenticate, ...options }: WorkerOptions<Env> = {}): VibyWorker {
  let basePath: string;
  try {
    if (authenticate !== undefined && typeof authenticate !== "function")
      throw new Error("authenticate must be a function.");
    basePath = configure(JSON.stringify(options, refuseLossy), authenticate);
  } catch (error) {
    throw new ConfigurationError((error as Error).message);
  }
  return {
    fetch: (request) => handleRequest(request, undefined),
    scheduled: () => handleSchedule(),
    forUser: (scope) =>
      createVibyWebClient({
        baseUrl: `https://viby.invalid${basePath}`,
        fetch: (url, init) => handleRequest(new Request(url, init), { ...scope }),
      }),
  };
}

/** JSON would silently drop a misspelt `authenticate`, and turn NaN into a `null` that means "for ever". */
function refuseLossy(name: string, value: unknown): unknown {
  if (typeof value === "function")
    throw new Error(`Invalid option ${name}: it is unknown, or does not take a function.`);
  if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`Invalid option ${name}: it is ${value}.`);
  return value;
}

/** The Durable Object of a chat. Export it from the Worker, and bind it as `VIBY_CHATS`. */
export class VibyChat {
  readonly #object: ChatObject;

  constructor(state: unknown) {
    this.#object = new ChatObject(state);
  }

  fetch(request: Request): Promise<Response> {
    return this.#object.fetch(request);
  }

  alarm(): Promise<void> {
    return this.#object.alarm();
  }
}

/** The Durable Object of a user. Export it from the Worker, and bind it as `VIBY_USERS`. */
export class VibyUser {
  readonly #object: UserObject;

  constructor(state: unknown) {
    this.#object = new UserObject(state);
  }

  fetch(request: Request): Promise<Response> {
    return this.#object.fetch(request);
  }
}
