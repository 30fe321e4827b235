import { setTimeout as sleep } from "node:timers/promises";

/** Long enough for a busy machine. It only turns a hang into a failure that says what was awaited. */
export const PATIENCE_MS = 45_000;

/** Polls until `check` gives something truthy, and returns that. */
export async function until<T>(what: string, check: () => T | Promise<T>): Promise<NonNullable<T>> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const value = await check();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Gave up waiting until ${what}`);
    await sleep(20);
  }
}

/** Gathers everything that an async iterable yields. */
export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}
