import { Random } from "./random.ts";
import { componentName, folderName, sourceText } from "./source-text.ts";

/** Contents by path. */
export type Project = ReadonlyMap<string, string>;

export interface ProjectSize {
  files: number;
  bytes: number;
}

const SEED = 1;

/** The same project for the same size, with files from a fifth of the mean size to nearly twice it. */
export function generateProject({ files, bytes }: ProjectSize): Project {
  const random = new Random(SEED);
  const weights = Array.from({ length: files }, () => 1 + 8 * random.fraction());
  let weightLeft = weights.reduce((sum, weight) => sum + weight);
  let bytesLeft = bytes;
  const project = new Map<string, string>();
  for (const [index, weight] of weights.entries()) {
    const length = Math.round((bytesLeft * weight) / weightLeft);
    const path = `src/${folderName(random)}/${componentName(random)}${index}.tsx`;
    project.set(path, sourceText(random, length));
    bytesLeft -= length;
    weightLeft -= weight;
  }
  return project;
}

/** Overwrites the start of a text with a mark that no store has seen, so none can deduplicate it. */
export function distinctText(text: string): string {
  const mark = `// ${crypto.randomUUID()}\n`;
  return mark + text.slice(mark.length);
}

export function distinctCopy(project: Project): Project {
  return new Map(Array.from(project, ([path, text]) => [path, distinctText(text)]));
}

/** Throws unless `got` has exactly the paths of `wanted`, with equal values. */
export function assertSameFiles(got: [path: string, value: unknown][], wanted: Project): void {
  const paths = new Set(got.map(([path]) => path));
  if (got.length !== wanted.size || paths.size !== wanted.size) {
    throw new Error(`Got ${got.length} files at ${paths.size} paths, not ${wanted.size}`);
  }
  const wrong = got.find(([path, value]) => !wanted.has(path) || wanted.get(path) !== value);
  if (wrong) throw new Error(`${wrong[0]} is not what was stored`);
}
