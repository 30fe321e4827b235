import type { Entry } from "viby-edge";
import type { Activity } from "./run.ts";

/** A file as the page shows it: stored in a version, or on its way into the next. */
export interface ProjectFile {
  path: string;
  entry?: Entry;
  /** The text that the model has streamed for it. */
  draft?: string;
  state?: "writing" | "changed";
}

/** Lays what a run has done so far over the entries of the version that it started from. */
export function projectFiles(entries: Entry[], activities: Activity[]): ProjectFile[] {
  const files = new Map<string, ProjectFile>(entries.map((entry) => [entry.path, { path: entry.path, entry }]));

  for (const { type, path: announced, text, part, error } of activities) {
    if (type !== "file-edit" || error) continue;
    const edit = part?.type === "file-edit" ? part.data : undefined;
    if (edit?.operation === "delete") {
      files.delete(edit.path);
    } else if (edit?.operation === "move") {
      const file = files.get(edit.from);
      files.delete(edit.from);
      files.set(edit.to, { ...file, path: edit.to, state: "changed" });
    } else {
      const path = edit?.path ?? announced;
      if (path)
        files.set(path, {
          ...files.get(path),
          path,
          state: edit ? "changed" : "writing",
          ...(text && { draft: text }),
        });
    }
  }
  return [...files.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
}
