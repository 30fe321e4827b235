import { ConfigurationError } from "../client/errors.ts";
import { randomKey } from "../client/transport.ts";
import type * as Wire from "../generated/wire.ts";
import type { Remote } from "./remote.ts";
import type { Session } from "./session.ts";
import { toolDefinitions, type WorkspaceTools, workspaceTools } from "./tools.ts";
import type { ConflictResolution, SyncResult, ToolDefinition, WorkspaceEvent, WorkspaceState } from "./types.ts";

/** A project that can be edited, searched and committed with no network. */
export class Workspace {
  readonly tools: WorkspaceTools;
  /** What `createWorkspace` left out. */
  readonly skipped: readonly Wire.Skipped[];
  readonly #session: Session;
  readonly #remote: Remote | undefined;

  constructor(session: Session, remote: Remote | undefined, skipped: Wire.Skipped[] = []) {
    this.tools = workspaceTools(session);
    this.skipped = skipped;
    this.#session = session;
    this.#remote = remote;
  }

  get state(): WorkspaceState {
    return this.#session.state;
  }

  /** The newest version of the chat that it has fetched. */
  get versionId(): string | null {
    return this.#session.handle.versionId ?? null;
  }

  /** Calls `listener` after files or the state have changed, here or in another tab. It returns the way to stop. */
  subscribe(listener: (event: WorkspaceEvent) => void): () => void {
    return this.#session.subscribe(listener);
  }

  toolDefinitions(): ToolDefinition[] {
    return toolDefinitions(this.#session);
  }

  async readBytes(path: string): Promise<Uint8Array> {
    return this.#session.handle.readBytes(path);
  }

  /** The uncommitted changes, in order. */
  changes(): Wire.Change[] {
    return this.#session.handle.changes();
  }

  /** The uncommitted files, with their line diffs. */
  diff(): Wire.FileDiff[] {
    return this.#session.handle.diff();
  }

  /** Takes back this handle's last edit, and says whether there was one. */
  undo(): Promise<boolean> {
    return this.#session.change((handle) => handle.undo());
  }

  redo(): Promise<boolean> {
    return this.#session.change((handle) => handle.redo());
  }

  /** Queues the changes as the chat's next version. It needs no network; `sync` sends it. */
  commit(label: { title?: string; summary?: string } = {}): Promise<void> {
    return this.#session.change((handle) => handle.commit(randomKey(), JSON.stringify(label)));
  }

  conflicts(): Wire.FileConflict[] {
    return this.#session.handle.conflicts();
  }

  /** Answers a conflict. Answering one can bring the next to light. */
  resolve(path: string, resolution: ConflictResolution): Promise<void> {
    return this.#session.change((handle) => handle.resolve(JSON.stringify({ ...resolution, path })));
  }

  /** Sends the queued commits, and merges the chat's latest version under whatever is left. */
  async sync(options: { signal?: AbortSignal } = {}): Promise<SyncResult> {
    const [session, remote] = [this.#session, this.#remote];
    if (!remote) throw new ConfigurationError("A workspace from createWorkspace has no chat to sync with.");
    // When the device cannot store the work, the server is the only safe place for it, so syncing goes on.
    const save = () => session.save().catch(() => {});
    await session.sync(async () => {
      await remote.confirm(options);
      try {
        do await save();
        while ((await remote.push(options)) || (await remote.pull(options)));
      } finally {
        await save();
      }
    });
    session.handle.checkMergeable();
    return { versionId: this.versionId, conflicts: this.conflicts() };
  }

  /** The files as they are now, as a ZIP archive. */
  async toZip(): Promise<Uint8Array<ArrayBuffer>> {
    return this.#session.handle.zip("") as Uint8Array<ArrayBuffer>;
  }

  /** Saves, and frees its memory. */
  close(): Promise<void> {
    return this.#session.close();
  }
}
