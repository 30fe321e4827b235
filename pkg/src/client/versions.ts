import type * as Wire from "../generated/wire.ts";
import { path, type RequestOptions } from "./options.ts";
import type { Transport } from "./transport.ts";

export interface PageOptions {
  limit?: number;
  /** The `nextCursor` of the page before. */
  after?: string | null;
  signal?: AbortSignal;
}

/** A binary file is written from `bytes`. */
export type ChangeInput = Wire.Change | { type: "write-artifact"; path: string; bytes: Uint8Array; mediaType?: string };

export type WithBytes<Input> = Omit<Input, "changes"> & { changes: readonly ChangeInput[] };

export function versions(api: Transport) {
  const at = (chatId: string, versionId: string) => path`/chats/${chatId}/versions/${versionId}`;

  return Object.freeze({
    /** The newest first. */
    list: (chatId: string, query?: PageOptions): Promise<Wire.VersionPage> =>
      api.list(path`/chats/${chatId}/versions`, query),

    get: (chatId: string, versionId: string, options?: RequestOptions): Promise<Wire.VersionDetail> =>
      api.json("GET", at(chatId, versionId), options),

    /** The changes that made this version from its parent. */
    changes: (chatId: string, versionId: string, options?: RequestOptions): Promise<Wire.ChangeList> =>
      api.json("GET", `${at(chatId, versionId)}/changes`, options),

    /** What differs between this version and its parent, or the version `from`. */
    diff: (
      chatId: string,
      versionId: string,
      query?: { from?: string; signal?: AbortSignal },
    ): Promise<Wire.VersionDiff> => api.list(`${at(chatId, versionId)}/diff`, query),

    /** Makes a new version by changing this one. The model is not called. */
    apply: (chatId: string, versionId: string, input: WithBytes<Wire.ApplyInput>, options?: RequestOptions) =>
      api.json<Wire.VersionDetail>("POST", `${at(chatId, versionId)}/changes`, { ...options, body: input }),

    /** Makes a new latest version with the files of this one. */
    restore: (chatId: string, versionId: string, input: Wire.RestoreInput = {}, options?: RequestOptions) =>
      api.json<Wire.VersionDetail>("POST", `${at(chatId, versionId)}/restore`, { ...options, body: input }),

    /** Starts a new chat from this version. */
    fork: (chatId: string, versionId: string, input: Wire.ForkInput = {}, options?: RequestOptions) =>
      api.json<Wire.ForkReply>("POST", `${at(chatId, versionId)}/fork`, { ...options, body: input }),

    /** Sends a prompt about this version. */
    iterate: (chatId: string, versionId: string, input: Wire.GenerateInput, options?: RequestOptions) =>
      api.json<Wire.StartedGeneration>("POST", `${at(chatId, versionId)}/messages`, { ...options, body: input }),

    /** The project as a ZIP archive. */
    download: (chatId: string, versionId: string, options?: RequestOptions): Promise<Response> =>
      api.download(`${at(chatId, versionId)}/download`, options),

    /** The bytes of a binary entry. */
    artifact: (chatId: string, versionId: string, artifactId: string, options?: RequestOptions): Promise<Response> =>
      api.download(at(chatId, versionId) + path`/artifacts/${artifactId}`, options),
  });
}
