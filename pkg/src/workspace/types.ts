import type * as Wire from "../generated/wire.ts";

export type WorkspaceState = "saved" | "unsynced" | "syncing" | "conflict" | "storage-failed";

export interface WorkspaceEvent {
  /** The files that changed, if any did. */
  paths: string[];
  state: WorkspaceState;
}

export interface WorkspaceEntry {
  type: "text" | "artifact";
  path: string;
  mediaType: string;
  size: number;
  checksum: string;
  locked: boolean;
}

export interface Selection {
  /** Only this folder or file. */
  prefix?: string;
  /** Only paths that match this. Without a slash it matches file names. */
  glob?: string;
}

export interface SearchInput extends Selection {
  query: string;
  regex?: boolean;
  caseSensitive?: boolean;
  /** 50 by default. */
  limit?: number;
}

/** The first match on a line. Lines and columns count from 1. */
export interface SearchHit {
  path: string;
  line: number;
  column: number;
  preview: string;
}

export type WriteInput = { path: string; mediaType?: string } & ({ content: string } | { bytes: Uint8Array });

export interface EditInput {
  path: string;
  oldText: string;
  newText: string;
  replaceAll?: boolean;
}

export type ConflictResolution = { take: "ours" | "theirs" } | { content: string };

export interface SyncResult {
  /** The newest version of the chat that the workspace has fetched. */
  versionId: string | null;
  conflicts: Wire.FileConflict[];
}

/** One of the agent's tools, for a model runtime of your own. */
export interface ToolDefinition {
  name: string;
  description: string;
  /** A JSON Schema. */
  parameters: Record<string, unknown>;
  /** Takes the model's arguments, parsed or not, and gives the text to send back, also when the call was wrong. */
  execute(input: unknown): Promise<string>;
}
