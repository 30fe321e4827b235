import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import type { Subject } from "./subject.ts";

export const readZip: Subject["readZip"] = async (archive) => {
  const entries = unzipSync(archive);
  return {
    list: async () => Object.keys(entries),
    read: async (path) => strFromU8(entries[path] ?? new Uint8Array()),
    close: async () => {},
  };
};

/** At fflate's default level, 6. */
export const createArchiver: Subject["createArchiver"] = async (project) => {
  const entries = Object.fromEntries(Array.from(project, ([path, text]) => [path, strToU8(text)]));
  return { toZip: async () => zipSync(entries), close: async () => {} };
};
