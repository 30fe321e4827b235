import { Handle } from "../../wasm/workspace/workspace.js";
import { ConfigurationError, VibyApiClientError } from "../client/errors.ts";
import type { Transport } from "../client/transport.ts";
import type * as Wire from "../generated/wire.ts";
import { Database } from "./database.ts";
import { Remote } from "./remote.ts";
import { Session } from "./session.ts";
import { Storage } from "./storage.ts";
import { Workspace } from "./workspace.ts";

/** How long a workspace that is already stored waits for news before it opens as it was left. */
const PATIENCE_MS = 2_000;

export interface OpenOptions {
  /** Opens this version, as a workspace of its own. */
  versionId?: string;
  signal?: AbortSignal;
}

export function workspaces(api: Transport, given: Wire.Scope | undefined) {
  const hasStore = () => typeof indexedDB !== "undefined";
  const briefly = () => ({ retries: 0, signal: AbortSignal.timeout(PATIENCE_MS) });

  async function scope(signal?: AbortSignal): Promise<Wire.Scope> {
    if (given) return given;
    const claimed = claims(await api.authorization());
    try {
      return (await api.json<Wire.Capabilities>("GET", "/capabilities", claimed ? briefly() : { signal })).scope;
    } catch (error) {
      if (claimed) return claimed;
      if (error instanceof VibyApiClientError || signal?.aborted) throw error;
      throw new ConfigurationError("The server cannot be reached. To work offline, give the client a `scope`.");
    }
  }

  return Object.freeze({
    /** Opens a chat's files for editing. Once it has been opened on this device, that needs no network. */
    async open(chatId: string, { versionId, signal }: OpenOptions = {}): Promise<Workspace> {
      const [owner] = await Promise.all([scope(signal), api.load.workspace()]);
      const handle = new Handle(hasStore());
      const key = versionId ? `${chatId}/${versionId}` : chatId;
      const storage = hasStore() ? new Storage(new Database(api.server, owner), key, handle) : undefined;
      const session = new Session(handle, storage);
      try {
        const remote = new Remote(api, chatId, owner, handle, storage);
        const fetch = (call: object) => remote.confirm(call).then(() => remote.pull(call, versionId));
        // A device that cannot store, as in some private windows, still gets a workspace, whose state says so.
        const save = () => session.save().catch(() => {});
        await save();
        if (!storage?.exists) await fetch({ signal });
        else if (!versionId && navigator.onLine) await fetch(briefly()).catch(() => {});
        if (storage) storage.isConfirmed = true;
        await save();
        return new Workspace(session, remote);
      } catch (error) {
        session.abandon();
        throw error;
      }
    },

    /** Deletes everything that this device holds for this user, unsynced work included. Call it at sign-out. */
    async clear(): Promise<void> {
      if (hasStore()) await new Database(api.server, await scope()).delete();
    },
  });
}

/** Whom a bearer JWT names. It is not verified: it only picks a store, and the server has the last word. */
function claims(authorization: string | null): Wire.Scope | undefined {
  try {
    const payload = atob(authorization?.split(".")[1]?.replaceAll("-", "+").replaceAll("_", "/") ?? "");
    const { tenant, sub } = JSON.parse(
      new TextDecoder().decode(Uint8Array.from(payload, (byte) => byte.charCodeAt(0))),
    );
    return typeof tenant === "string" && typeof sub === "string" ? { tenantId: tenant, userId: sub } : undefined;
  } catch {
    return undefined;
  }
}
