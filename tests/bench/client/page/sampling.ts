import { assertSameFiles, generateProject, type Project, type ProjectSize } from "../../projects/project.ts";
import type { Api, Files, Subject } from "./subject.ts";

export interface Input {
  subject: Subject;
  size: ProjectSize;
  api: Api;
}

/** Takes one round's samples. Throws if the subject's answer was wrong in any way. */
export type Workload = (input: Input) => Promise<number[]>;

const ROUND_MS = 100;
/** A peer may limit how many changes it holds. */
const MOST_SAMPLES = 200;

export async function time<T>(action: () => Promise<T>): Promise<[ms: number, result: T]> {
  const start = performance.now();
  const result = await action();
  return [performance.now() - start, result];
}

/** Samples until the round's time is up, so that a quick call gets many samples and a slow one does not drag. */
export async function sample(take: (index: number) => Promise<number>): Promise<number[]> {
  const samples: number[] = [];
  const end = performance.now() + ROUND_MS;
  do samples.push(await take(samples.length));
  while (performance.now() < end && samples.length < MOST_SAMPLES);
  return samples;
}

/** Keeps what `make` gave for the latest size, which the rows and rounds of one table share. */
export function perSize<T>(make: (input: Input) => T): (input: Input) => T {
  let kept: { key: string; value: T } | undefined;
  return (input) => {
    const key = JSON.stringify(input.size);
    if (kept?.key !== key) kept = { key, value: make(input) };
    return kept.value;
  };
}

export const projectOf = perSize(({ size }) => generateProject(size));

export function check(condition: boolean, failure: string): void {
  if (!condition) throw new Error(failure);
}

export async function readAll(files: Files): Promise<[path: string, content: string][]> {
  return Promise.all((await files.list()).map(async (path) => [path, await files.read(path)]));
}

export async function checkAndClose(files: Files, wanted: Project): Promise<void> {
  assertSameFiles(await readAll(files), wanted);
  await files.close();
}
