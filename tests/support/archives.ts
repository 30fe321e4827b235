// Archives as people make them, and what an import owes for each, wherever it runs.
import { type Files, LOGO } from "./files.ts";
import { archive, type Entry, entriesOf, FLAG, MODE, zip } from "./zip.ts";

export interface Sample {
  bytes: Uint8Array;
  files: Files;
  /** The reason for each path that is left out. */
  skipped?: Record<string, string>;
  executables?: string[];
}

const MANIFEST = { "package.json": '{"name": "shop"}\n' };
const folder = (name: string): Entry => ({ name, mode: MODE.folder });
const inside = (top: string, files: Files) =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [`${top}/${path}`, content]));

const ODD_FILES = {
  Dockerfile: "FROM scratch\n",
  "empty.txt": "",
  "latin1.txt": Uint8Array.of(0x63, 0x61, 0x66, 0xe9),
  "logo.png": LOGO,
  "tool.py": "print('hi')\r\n",
};

/** A dummy value that stands for a secret. */
export const ENV_MARKER = "dummy-marker-7f3a9c";

export const WANTED = { ...MANIFEST, ".env.example": "TOKEN=\n", "src/a.ts": "a\n", "src/b.ts": "b\n" };

/** A working folder, with the marker in everything that an import must leave out. */
export const CLUTTERED: Files = {
  ...WANTED,
  ".env": `TOKEN=${ENV_MARKER}\n`,
  ".git/HEAD": ENV_MARKER,
  "api/.env.local": `TOKEN=${ENV_MARKER}\n`,
  ...Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`node_modules/p${index}/index.js`, ENV_MARKER])),
};

export const CLUTTER = {
  ".env": "environment",
  ".git": "version-control",
  "api/.env.local": "environment",
  node_modules: "dependencies",
};

export const SAMPLES: Record<string, Sample> = {
  "Finder's, with data descriptors and __MACOSX": {
    bytes: archive(
      [
        folder("shop/"),
        ...entriesOf({ ...inside("shop", { ...MANIFEST, ".DS_Store": LOGO }), "__MACOSX/shop/._package.json": LOGO }),
      ],
      { dataDescriptors: true },
    ),
    files: MANIFEST,
    skipped: { ".DS_Store": "system-file", __MACOSX: "system-file" },
  },
  "GitHub's, with a wrapper and a comment": {
    bytes: archive([folder("shop-main/"), ...entriesOf(inside("shop-main", WANTED))], { comment: "1f".repeat(20) }),
    files: WANTED,
  },
  "one that holds only src": {
    bytes: archive([folder("src/"), ...entriesOf({ "src/a.ts": "a" })]),
    files: { "src/a.ts": "a" },
  },
  "Windows', with backslashes": {
    bytes: archive(entriesOf({ ...MANIFEST, "src\\ui\\": "", "src\\ui\\Nav.tsx": "nav" }, { flags: 0 })),
    files: { ...MANIFEST, "src/ui/Nav.tsx": "nav" },
  },
  "one with unflagged names in UTF-8 and CP437": {
    bytes: archive([
      { name: "café.txt", content: "from a Mac", mode: MODE.file, flags: 0 },
      { name: Buffer.from("\x81ber.txt", "latin1"), content: "from Windows", flags: 0 },
    ]),
    files: { "café.txt": "from a Mac", "über.txt": "from Windows" },
  },
  ZIP64: { bytes: archive(entriesOf(ODD_FILES), { zip64: true }), files: ODD_FILES },
  "ZIP64, streamed": { bytes: archive(entriesOf(WANTED), { zip64: true, dataDescriptors: true }), files: WANTED },
  "one with links": {
    bytes: archive([
      ...entriesOf({ ...MANIFEST, "AGENTS.md": "Be kind\n" }),
      ...entriesOf({ "CLAUDE.md": "AGENTS.md", shared: "../common" }, { mode: MODE.link }),
    ]),
    files: { ...MANIFEST, "AGENTS.md": "Be kind\n" },
    skipped: { "CLAUDE.md": "link", shared: "link" },
  },
  "one with run bits": {
    bytes: archive([...entriesOf(MANIFEST), ...entriesOf({ gradlew: "#!/bin/sh\n" }, { mode: MODE.executable })]),
    files: { ...MANIFEST, gradlew: "#!/bin/sh\n" },
    executables: ["gradlew"],
  },
  "a working folder's": { bytes: zip(inside("shop", CLUTTERED)), files: WANTED, skipped: CLUTTER },
  "one whose node_modules is past the limits": {
    bytes: archive([
      ...entriesOf(MANIFEST),
      { name: "node_modules/huge.node", statedSize: 200_000_000 },
      ...Array.from({ length: 10_001 }, (_, index) => ({ name: `node_modules/${index}.js` })),
    ]),
    files: MANIFEST,
    skipped: { node_modules: "dependencies" },
  },
};

const named = (...names: string[]) => archive(names.map((name) => ({ name, content: "text" })));

/** Each archive that is refused, and what the message must name. */
export const REFUSALS: [what: string, bytes: Uint8Array, cause: RegExp][] = [
  ["a path that leads out", named("a.txt", "src/../../out.txt"), /out\.txt/],
  ["a path that leads out by backslashes", named("a.txt", "..\\out.txt"), /out\.txt/],
  ["an absolute path", named("/project/out.txt"), /out\.txt.*absolute/],
  ["a path with a drive", named("C:\\project\\out.txt"), /out\.txt.*absolute/],
  ["one name twice", named("a.txt", "twice.txt", "twice.txt"), /twice\.txt/],
  ["two spellings of one path", named("a.txt", "src/b.ts", "src\\b.ts"), /src\/b\.ts.*twice/],
  ["a file and then a folder of one name", named("a.txt", "both", "both/b.txt"), /both.* a file and a folder/],
  ["a folder and then a file of one name", named("a.txt", "both/b.txt", "both"), /both.* a file and a folder/],
  ["an encrypted entry", archive([{ name: "a.txt", content: LOGO, flags: FLAG.encrypted }]), /a\.txt is encrypted/],
  ["a file that states 8 GB", archive([{ name: "big.bin", statedSize: 8e9 }], { zip64: true }), /big\.bin.*limit/],
  [
    "files that together state too much",
    archive(["a", "b", "c", "d", "e"].map((name) => ({ name, statedSize: 24_000_000 }))),
    /at most 100000000 bytes/,
  ],
  [
    "a file that expands past the size it states",
    archive([{ name: "big.bin", content: new Uint8Array(30_000_000), statedSize: 10 }]),
    /big\.bin/,
  ],
];

/** The `skipped` of an import, in the form that samples have. */
export function reasons(skipped: readonly { path: string; reason: string }[]): Record<string, string> {
  return Object.fromEntries(skipped.map(({ path, reason }) => [path, reason]));
}
