import { Intake } from "../../wasm/workspace/workspace.js";
import { ConfigurationError } from "../client/errors.ts";
import { type Bytes, bytesOf } from "../client/imports.ts";
import { Session } from "./session.ts";
import { text } from "./tools.ts";
import type { WriteInput } from "./types.ts";
import { Workspace } from "./workspace.ts";

export type WorkspaceSource = { files: readonly (WriteInput & { locked?: boolean })[] } | { zip: Bytes };

/** The wasm must be loaded. */
export async function createWorkspace(source: WorkspaceSource): Promise<Workspace> {
  const intake = new Intake();
  try {
    if ("zip" in source) intake.addArchive(await bytesOf(source.zip));
    else if (!Array.isArray(source.files)) throw new ConfigurationError("createWorkspace takes {files} or {zip}.");
    for (const file of "files" in source ? source.files : []) {
      const [path, locked] = [text("path", file.path), file.locked ?? false];
      if ("bytes" in file) intake.addBytes(path, await bytesOf(file.bytes), file.mediaType, locked);
      else intake.addText(path, text("content", file.content), file.mediaType, locked);
    }
    const skipped = intake.skipped();
    return new Workspace(new Session(intake.open()), undefined, skipped);
  } finally {
    intake.free();
  }
}
