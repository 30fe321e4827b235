import { createHash } from "node:crypto";

/** A project by path. Strings are text files; bytes are binary ones. */
export type Files = Record<string, string | Uint8Array>;

export const sha256 = (content: string | Uint8Array) => createHash("sha256").update(content).digest("hex");

export const base64 = (bytes: Uint8Array) => Buffer.from(bytes).toString("base64");

export const utf8 = (text: string) => new TextEncoder().encode(text);

export const bytesOf = (content: string | Uint8Array) => (typeof content === "string" ? utf8(content) : content);

/** Bytes that are the same on every run, are not UTF-8, and do not compress. */
export function noise(seed: string, length: number): Uint8Array {
  return new Uint8Array(createHash("shake256", { outputLength: length }).update(seed).digest());
}

/** Text in short lines that compresses poorly, so that storing it twice would show. */
export function noisyText(seed: string, length: number): string {
  return base64(noise(seed, length)).replace(/.{79}/g, "$&\n").slice(0, length);
}

/** The checksum of each file, which makes a failed comparison of large or binary files readable. */
export function checksums(files: Files): Record<string, string> {
  return Object.fromEntries(Object.entries(files).map(([path, content]) => [path, sha256(content)]));
}

/** The `source` of an import of these files. */
export function filesSource(files: Files) {
  return {
    type: "files",
    files: Object.entries(files).map(([path, content]) =>
      typeof content === "string" ? { path, content } : { path, base64: base64(content) },
    ),
  };
}

export const LOGO = noise("logo", 2_000);

/** A small project with text and a binary. */
export const PROJECT = {
  "index.html": "<!doctype html>\n<h1>Shop</h1>\n",
  "public/logo.png": LOGO,
  "src/main.ts": 'export const greeting = "hello";\n',
} satisfies Files;

/** A text of nine numbered lines, with some of them replaced. */
export function lines(replaced: Record<number, string> = {}): string {
  return Array.from({ length: 9 }, (_, index) => `${replaced[index + 1] ?? `line ${index + 1}`}\n`).join("");
}
