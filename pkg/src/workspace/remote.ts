import type { Handle } from "../../wasm/workspace/workspace.js";
import { ConfigurationError, VibyApiClientError } from "../client/errors.ts";
import { path } from "../client/options.ts";
import type { Call, Transport } from "../client/transport.ts";
import type * as Wire from "../generated/wire.ts";
import type { Storage } from "./storage.ts";

/** How many contents are asked for at once, which bounds the size of a reply. */
const BLOBS_AT_ONCE = 500;

/** A chat on the server, as one workspace talks to it. Each method ends by handing the wasm a version. */
export class Remote {
  readonly #api: Transport;
  readonly #chat: string;
  readonly #scope: Wire.Scope;
  readonly #handle: Handle;
  readonly #storage: Storage | undefined;

  constructor(api: Transport, chatId: string, scope: Wire.Scope, handle: Handle, storage: Storage | undefined) {
    this.#api = api;
    this.#chat = path`/chats/${chatId}`;
    this.#scope = scope;
    this.#handle = handle;
    this.#storage = storage;
  }

  /** Refuses if the client is now signed in as someone other than the owner of this store. */
  async confirm(call: Call): Promise<void> {
    const { scope } = await this.#api.json<Wire.Capabilities>("GET", "/capabilities", call);
    if (scope.tenantId !== this.#scope.tenantId || scope.userId !== this.#scope.userId) {
      throw new ConfigurationError("The server knows this client by another scope than the workspace was opened with.");
    }
  }

  /** Sends the next queued commit, and says whether there was one. */
  async push(call: Call): Promise<boolean> {
    const [idempotencyKey, body] = this.#handle.nextPush() ?? [];
    if (!idempotencyKey) return false;
    const request = { ...call, idempotencyKey, body, entries: "minimal" } as const;
    const [listing, landed] = await this.#api.text("POST", `${this.#chat}/commits`, request).then(
      (listing) => [listing, true] as const,
      async (error) => [await this.#listing(await this.#cause(error, idempotencyKey, call), call), false] as const,
    );
    this.#handle.arrive(await this.#load(listing, call), idempotencyKey, landed);
    return true;
  }

  /** Fetches this version, or else the latest, and says whether it was new. */
  async pull(call: Call, versionId?: string): Promise<boolean> {
    const id = versionId ?? (await this.#latest(call));
    if (!id || id === this.#handle.versionId) return false;
    this.#handle.arrive(await this.#load(await this.#listing(id, call), call), undefined, false);
    return id === this.#handle.versionId;
  }

  /** The newer version because of which a commit was refused. The merge is then done here, where it can be helped. */
  async #cause(error: unknown, key: string, call: Call): Promise<string> {
    if (!(error instanceof VibyApiClientError)) throw error;
    const id = error.conflict?.latestVersionId ?? (error.status === 400 && (await this.#latest(call)));
    if (id && id !== this.#handle.versionId) return id;
    if (error.status === 400 || error.status === 413) this.#handle.withdraw(key);
    throw error;
  }

  async #latest(call: Call): Promise<string | undefined> {
    const page = await this.#api.json<Wire.VersionPage>("GET", `${this.#chat}/versions`, {
      ...call,
      query: { limit: 1 },
    });
    return page.versions[0]?.id;
  }

  #listing(versionId: string, call: Call): Promise<string> {
    return this.#api.text("GET", this.#chat + path`/versions/${versionId}`, { ...call, entries: "minimal" });
  }

  /** Gets a version's contents into memory, from the cache where it can, and returns its id. */
  async #load(listing: string, call: Call): Promise<string> {
    const handle = this.#handle;
    const id = handle.addVersion(listing);
    const missing = (): string[] => handle.blobsOf(id).filter((checksum: string) => !handle.hasBlob(checksum));
    await this.#storage?.prepare(id, listing, missing());
    const wanted = missing();
    for (let start = 0; start < wanted.length; start += BLOBS_AT_ONCE) {
      const body = { checksums: wanted.slice(start, start + BLOBS_AT_ONCE) };
      handle.addFrames(await this.#api.bytes("POST", `${this.#chat}/blobs`, { ...call, body }));
    }
    if (missing().length > 0) throw new Error("The server's reply lacks some of a version's files.");
    return id;
  }
}
