// Text that compresses like application code, which matters to ZIP times and to Postgres growth:
// common syntax, a few names that recur within a file, and some that do not.
import type { Random } from "./random.ts";

const words = (text: string) => text.trim().split(/\s+/);

const NOUNS = words(`
  account address alert amount archive asset author badge balance banner basket booking branch
  budget button calendar campaign card category channel chart client column comment contact coupon
  currency cursor customer dashboard deadline device dialog discount document draft editor entry
  event export field filter folder footer form gallery group header history image invoice item label
  layout ledger link locale member menu message metric note offer option order owner page panel
  payment period plan policy price product profile project query quota range rating receipt record
  region report request review role route row schedule search section session setting shipment slot
  status summary table task team template theme ticket token total upload user vendor widget window`);
const VERBS = words(`
  add apply build cancel check clear close create fetch find format load merge move open parse read
  refresh remove render reset resolve save select send sort submit toggle update validate`);
const CLASSES = words(`
  flex grid hidden items-center justify-between gap-2 gap-4 p-4 px-3 py-2 mt-6 w-full rounded-lg
  border shadow-sm text-sm text-lg font-medium text-slate-500 bg-white hover:bg-slate-50 truncate`);
const TYPES = ["string", "number", "boolean", "Date", "string[]", "string | null"];

const capital = (word: string) => word.charAt(0).toUpperCase() + word.slice(1);

export const componentName = (random: Random): string => capital(random.pick(NOUNS)) + capital(random.pick(NOUNS));

export const folderName = (random: Random): string => random.pick(NOUNS);

/** A TSX module of exactly `length` ASCII characters. */
export function sourceText(random: Random, length: number): string {
  const topics = Array.from({ length: 12 }, () => random.pick(NOUNS));
  const noun = () => random.pick(random.fraction() < 0.8 ? topics : NOUNS);
  const name = () => noun() + capital(noun());
  const action = () => random.pick(VERBS) + capital(noun());
  const several = (most: number, part: () => string, separator: string) =>
    Array.from({ length: 2 + random.below(most - 1) }, part).join(separator);
  const phrase = () => `${capital(random.pick(VERBS))} the ${several(4, noun, " ")}`;
  const classes = () => several(5, () => random.pick(CLASSES), " ");

  const blocks = [
    () => `export interface ${capital(name())} {
${several(7, () => `  readonly ${name()}: ${random.pick(TYPES)};`, "\n")}
}`,
    (id: string) => `/** ${phrase()} before the ${noun()} is shown. */
export async function ${action()}(${id}: string, options: RequestOptions = {}) {
  const response = await fetch(\`/api/${noun()}s/\${${id}}?limit=${random.below(500)}\`, options);
  if (!response.ok) throw new Error('${phrase()} failed: ' + response.statusText);
  return (await response.json()) as ${capital(name())}[];
}`,
    (id: string) => `export function use${capital(id)}(${name()}: ${random.pick(TYPES)}) {
  const [${id}, set${capital(id)}] = useState<${capital(name())} | null>(null);
  useEffect(() => {
    const timer = setTimeout(() => ${action()}().then(set${capital(id)}), ${random.below(5000)});
    return () => clearTimeout(timer);
  }, [${several(3, name, ", ")}]);
  return ${id};
}`,
    (id: string) => `export function ${capital(name())}({ ${id}, ${several(3, name, ", ")} }: Props) {
  return (
    <section className='${classes()}' aria-label='${phrase()}'>
${several(4, () => `      <span className='${classes()}'>{${id}.${name()}}</span>`, "\n")}
      <button type='button' onClick={() => ${action()}(${id}.id)}>${phrase()}</button>
    </section>
  );
}`,
  ];

  let text = "import { useEffect, useState } from 'react';\n\n";
  while (text.length < length) {
    text += `${random.pick(blocks)(name())}\n\n`;
    // A long file moves on to other subjects.
    topics[random.below(topics.length)] = random.pick(NOUNS);
  }
  return `${text.slice(0, length - 1)}\n`;
}
