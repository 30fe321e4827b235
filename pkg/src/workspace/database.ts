import type { Scope } from "../generated/wire.ts";

/**
 * - `states`: each workspace's draft and commits, by its key.
 * - `versions`: the listing of each version that a workspace is on, by `[key, versionId]`.
 * - `drafts`: contents that only a workspace's own work has, by `[key, checksum]`.
 * - `cache`: contents from the server, by checksum, shared by all of the user's chats.
 */
const STORES = ["states", "versions", "drafts", "cache"] as const;

export type Stores = Record<(typeof STORES)[number], IDBObjectStore>;

/** One user's IndexedDB database for one server. */
export class Database {
  readonly name: string;
  #connection: IDBDatabase | undefined;
  #isDeleted = false;

  constructor(server: string, { tenantId, userId }: Scope) {
    this.name = `viby-edge ${JSON.stringify([server, tenantId, userId])}`;
  }

  /** Runs `work` in one transaction, and resolves once that is on disk. `work` may await only requests of it. */
  async transact<T>(mode: IDBTransactionMode, work: (stores: Stores) => Promise<T>): Promise<T> {
    try {
      return await this.#attempt(mode, work);
    } catch {
      // Safari cuts the connections of a tab in the background, and only a new one works after that.
      this.close();
      return await this.#attempt(mode, work);
    }
  }

  close(): void {
    this.#connection?.close();
    this.#connection = undefined;
  }

  async delete(): Promise<void> {
    await result(indexedDB.deleteDatabase(this.name));
  }

  async #attempt<T>(mode: IDBTransactionMode, work: (stores: Stores) => Promise<T>): Promise<T> {
    const transaction = (this.#connection ?? (await this.#open())).transaction(STORES, mode, { durability: "strict" });
    const committed = new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => reject(transaction.error ?? new Error("The transaction was aborted."));
    });
    const stores = Object.fromEntries(STORES.map((name) => [name, transaction.objectStore(name)])) as Stores;
    const worked = work(stores).catch((error) => {
      transaction.abort();
      throw error;
    });
    return (await Promise.all([worked, committed]))[0];
  }

  async #open(): Promise<IDBDatabase> {
    // A tab that was left open must not bring back what a sign-out has removed.
    if (this.#isDeleted) throw new Error("This user's workspaces have been cleared.");
    const request = indexedDB.open(this.name, 1);
    request.onupgradeneeded = () => {
      for (const name of STORES) request.result.createObjectStore(name);
    };
    const connection = await result(request);
    connection.onversionchange = () => {
      this.#isDeleted = true;
      connection.close();
    };
    this.close();
    this.#connection = connection;
    return connection;
  }
}

export function result<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/** Requests finish in order, so only the last needs a listener. */
export async function results<T>(requests: IDBRequest<T>[]): Promise<T[]> {
  const last = requests.at(-1);
  if (last) await result(last);
  return requests.map((request) => request.result);
}
