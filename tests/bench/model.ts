import { setTimeout as sleep, setImmediate as yieldToIo } from "node:timers/promises";
import { startScriptedModel } from "viby-edge/testing";
import { stampToken } from "./tokens.ts";

/** At full speed, how many tokens go out before the subscribers in this process get a turn. */
const BURST = 100;

export interface Script {
  tokens: number;
  /** Full speed if left out. */
  perSecond?: number;
}

/** One reply of the scripted model. It stays silent until `release` is called. */
export class Recital {
  readonly prompt: string;
  readonly script: Script;
  readonly #asked = Promise.withResolvers<void>();
  readonly #released = Promise.withResolvers<void>();

  constructor(prompt: string, script: Script) {
    this.prompt = prompt;
    this.script = script;
  }

  /** Resolves once a server has put the prompt to the model. */
  get asked(): Promise<void> {
    return this.#asked.promise;
  }

  release(): void {
    this.#released.resolve();
  }

  async *tokens(): AsyncIterable<string> {
    this.#asked.resolve();
    await this.#released.promise;
    const { tokens, perSecond } = this.script;
    const start = performance.now();
    for (let index = 0; index < tokens; index++) {
      if (perSecond) await sleep(Math.max(0, start + (index * 1000) / perSecond - performance.now()));
      else if (index > 0 && index % BURST === 0) await yieldToIo();
      yield stampToken(index, performance.now());
    }
  }
}

export interface Model {
  url: string;
  /** Prepares the reply to one future prompt. */
  prepare(script: Script): Recital;
  close(): Promise<void>;
}

/** Starts the scripted model that every measured server must be pointed at. */
export async function startModel(port = 0): Promise<Model> {
  const recitals = new Map<string, Recital>();
  let prepared = 0;
  const model = await startScriptedModel({
    port,
    respond: ({ prompt }) => {
      // A server may wrap the prompt in text of its own.
      const key = /Recite script \d+\./.exec(prompt)?.[0] ?? "";
      const recital = recitals.get(key);
      recitals.delete(key);
      return { text: recital?.tokens() ?? "This prompt has no script, or was sent twice." };
    },
  });
  return {
    url: model.url,
    prepare(script) {
      const recital = new Recital(`Recite script ${++prepared}.`, script);
      recitals.set(recital.prompt, recital);
      return recital;
    },
    close: () => model.close(),
  };
}
