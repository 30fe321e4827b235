import type { Handle } from "../../wasm/workspace/workspace.js";
import { type Database, result, results, type Stores } from "./database.ts";

/** A workspace as it is stored. `state` is the wasm's own, and the rest says what goes with it. */
interface Stored {
  revision: string;
  state: string;
  versions: string[];
  blobs: string[];
}

/** Keeps one workspace in IndexedDB, in step with the other tabs that have it open. */
export class Storage {
  /** Whether the server has shown that this chat is the user's. Until then, nothing is stored for it. */
  isConfirmed = false;
  readonly #database: Database;
  readonly #key: string;
  readonly #handle: Handle;
  readonly #channel: BroadcastChannel;
  /** The listings of the versions that are in use, which another tab may drop from the store. */
  readonly #listings = new Map<string, string>();
  /** Contents that are known to be in the cache, and so need not be written to it. */
  readonly #cached = new Set<string>();
  #revision: string | undefined;

  constructor(database: Database, key: string, handle: Handle) {
    this.#database = database;
    this.#key = key;
    this.#handle = handle;
    this.#channel = new BroadcastChannel(`${database.name} ${key}`);
  }

  /** Whether the store had this workspace, as of the last save. */
  get exists(): boolean {
    return this.#revision !== undefined;
  }

  onOtherTab(listener: () => void): void {
    this.#channel.onmessage = listener;
  }

  /** Takes in what other tabs have saved, and stores this one's work on top of it, in one transaction. */
  async save(newRevision: string): Promise<void> {
    const written = await this.#database.transact("readwrite", async (stores) => {
      const stored: Stored | undefined = await result(stores.states.get(this.#key));
      if (stored && stored.revision !== this.#revision) await this.#adopt(stores, stored);
      // A chat with no version gives nothing to save, but must be known offline all the same.
      if (this.#handle.isSaved && (stored || !this.isConfirmed)) return undefined;
      const { operations, ...next } = this.#handle.snapshot();
      this.#write(stores, stored, { ...next, revision: newRevision });
      return { operations, dropped: without(stored?.versions, next.versions) };
    });
    if (!written) return;
    for (const id of written.dropped) this.#listings.delete(id);
    this.#revision = newRevision;
    this.#handle.saved(written.operations);
    this.#channel.postMessage(newRevision);
  }

  /** Notes a version's listing, and loads those of the `wanted` contents that the cache has. */
  async prepare(versionId: string, listing: string, wanted: string[]): Promise<void> {
    this.#listings.set(versionId, listing);
    // A cache that cannot be read only costs a download.
    await this.#database.transact("readonly", (stores) => this.#loadCached(stores, wanted)).catch(() => {});
  }

  close(): void {
    this.#channel.close();
    this.#database.close();
  }

  async #adopt(stores: Stores, stored: Stored): Promise<void> {
    const handle = this.#handle;
    const isMissing = (checksum: string) => !handle.hasBlob(checksum);
    for (const id of stored.versions.filter((id) => id !== handle.versionId)) {
      const listing: string = await result(stores.versions.get([this.#key, id]));
      this.#listings.set(handle.addVersion(listing), listing);
      await this.#loadCached(stores, handle.blobsOf(id).filter(isMissing));
    }
    const missing = stored.blobs.filter(isMissing);
    const drafts = await results(missing.map((checksum) => stores.drafts.get([this.#key, checksum])));
    for (const [index, checksum] of missing.entries()) handle.addBlob(checksum, drafts[index]);
    const previous = handle.versionId;
    handle.adopt(stored.state);
    if (previous && previous !== handle.versionId && !stored.versions.includes(previous))
      this.#listings.delete(previous);
    this.#revision = stored.revision;
  }

  async #loadCached(stores: Stores, checksums: string[]): Promise<void> {
    const found = await results(checksums.map((checksum) => stores.cache.get(checksum)));
    for (const [index, checksum] of checksums.entries()) {
      if (!found[index]) continue;
      this.#handle.addBlob(checksum, found[index]);
      this.#cached.add(checksum);
    }
  }

  #write(stores: Stores, before: Stored | undefined, next: Stored): void {
    const [handle, key] = [this.#handle, this.#key];
    // If the store has lost this workspace, it may have lost the cache too.
    if (!before && this.exists) this.#cached.clear();

    const added = without(next.versions, before?.versions);
    if (added.length > 0) {
      const kept = (before?.versions ?? []).flatMap((id) => handle.blobsOf(id));
      const blobs = added.flatMap((id) => handle.blobsOf(id));
      for (const checksum of without(blobs, [...kept, ...this.#cached]))
        stores.cache.put(handle.blob(checksum), checksum);
    }
    for (const id of added) stores.versions.put(this.#listings.get(id), [key, id]);
    for (const id of without(before?.versions, next.versions)) stores.versions.delete([key, id]);
    for (const checksum of without(next.blobs, before?.blobs))
      stores.drafts.put(handle.blob(checksum), [key, checksum]);
    for (const checksum of without(before?.blobs, next.blobs)) stores.drafts.delete([key, checksum]);
    stores.states.put(next, key);
  }
}

function without(all: string[] = [], some: string[] = []): string[] {
  const dropped = new Set(some);
  return all.filter((item) => !dropped.has(item));
}
