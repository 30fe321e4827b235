import type { Handle } from "../../wasm/workspace/workspace.js";
import { ConfigurationError, VibyStorageError } from "../client/errors.ts";
import { randomKey } from "../client/transport.ts";
import type { Storage } from "./storage.ts";
import type { WorkspaceEvent, WorkspaceState } from "./types.ts";

/** The life of one handle: after each change it saves, tells its subscribers, and frees what is no longer needed. */
export class Session {
  readonly #storage: Storage | undefined;
  readonly #listeners = new Set<(event: WorkspaceEvent) => void>();
  #handle: Handle | undefined;
  #saving: Promise<void> = Promise.resolve();
  /** A save that has not begun, which every change made until then shares. */
  #nextSave: Promise<void> | undefined;
  #syncs: Promise<unknown> = Promise.resolve();
  #activeSyncs = 0;
  #storageFailed = false;
  #announced: WorkspaceState | undefined;

  constructor(handle: Handle, storage?: Storage) {
    this.#handle = handle;
    this.#storage = storage;
    // A failure shows in the state, and no caller is waiting for this one.
    storage?.onOtherTab(() => this.save().catch(() => {}));
  }

  get handle(): Handle {
    if (!this.#handle) throw new ConfigurationError("This workspace has been closed.");
    return this.#handle;
  }

  get state(): WorkspaceState {
    if (this.#storageFailed) return "storage-failed";
    if (this.#activeSyncs > 0) return "syncing";
    if (this.handle.hasConflicts) return "conflict";
    return this.handle.isAhead ? "unsynced" : "saved";
  }

  subscribe(listener: (event: WorkspaceEvent) => void): () => void {
    this.#announced ??= this.state;
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Makes a change at once, and resolves when it is stored. */
  async change<T>(work: (handle: Handle) => T): Promise<T> {
    const value = work(this.handle);
    this.#announce();
    if (this.#storage) await this.save();
    else this.handle.sweep();
    return value;
  }

  save(): Promise<void> {
    this.#nextSave ??= this.#saving.then(async () => {
      this.#nextSave = undefined;
      try {
        await this.#storage?.save(randomKey());
        this.#storageFailed = false;
        this.handle.sweep();
      } catch (cause) {
        this.#storageFailed = true;
        throw new VibyStorageError(cause);
      } finally {
        this.#announce();
      }
    });
    this.#saving = this.#nextSave.catch(() => {});
    return this.#nextSave;
  }

  /** Runs exchanges with the server one at a time. */
  sync<T>(work: () => Promise<T>): Promise<T> {
    this.#activeSyncs += 1;
    this.#announce();
    const done = this.#syncs.then(work).finally(() => {
      this.#activeSyncs -= 1;
      this.#announce();
    });
    this.#syncs = done.catch(() => {});
    return done;
  }

  /** If the work cannot be stored, this fails and the workspace stays open. */
  async close(): Promise<void> {
    await this.#syncs;
    if (this.#handle) await this.save();
    this.abandon();
  }

  abandon(): void {
    this.#storage?.close();
    this.#handle?.free();
    this.#handle = undefined;
  }

  #announce(): void {
    const paths = this.#handle?.takeTouched();
    if (!paths || this.#listeners.size === 0) return;
    const { state } = this;
    if (paths.length === 0 && state === this.#announced) return;
    this.#announced = state;
    // Each in a task of its own, so that one which throws stops neither the others nor the edit.
    for (const listener of this.#listeners) queueMicrotask(() => listener({ paths, state }));
  }
}
