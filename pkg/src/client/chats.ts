import type * as Wire from "../generated/wire.ts";
import { type ImportOptions, importProject } from "./imports.ts";
import { path, type RequestOptions, type StreamOptions } from "./options.ts";
import type { Transport } from "./transport.ts";
import { type PageOptions, versions, type WithBytes } from "./versions.ts";

export interface ListChatsOptions extends PageOptions {
  /** Only chats whose metadata contains this. */
  metadata?: Wire.Metadata;
}

export interface GetChatOptions {
  messagesLimit?: number;
  messagesAfter?: string | null;
  versionsLimit?: number;
  versionsAfter?: string | null;
  signal?: AbortSignal;
}

export function chats(api: Transport) {
  /** Creates a chat, and starts a generation if there is a prompt. */
  function create(
    input: Wire.CreateChatInput & { prompt: string },
    options?: RequestOptions,
  ): Promise<Required<Wire.CreatedChat>>;
  function create(input?: Wire.CreateChatInput, options?: RequestOptions): Promise<Wire.CreatedChat>;
  function create(input: Wire.CreateChatInput = {}, options?: RequestOptions): Promise<Wire.CreatedChat> {
    return api.json("POST", "/chats", { ...options, body: input });
  }

  return Object.freeze({
    create,

    /** The most recently updated first. */
    list: (query?: ListChatsOptions): Promise<Wire.ChatPage> => api.list("/chats", query),

    /** Creates a chat from files, a folder or a ZIP archive. The model is not called. */
    import: (input: ImportOptions, options?: RequestOptions): Promise<Wire.ImportReply> =>
      importProject(api, input, options),

    get: (chatId: string, query?: GetChatOptions): Promise<Wire.ChatDetail> => api.list(path`/chats/${chatId}`, query),

    update: (chatId: string, input: Wire.UpdateChatInput, options?: RequestOptions): Promise<Wire.ChatReply> =>
      api.json("PATCH", path`/chats/${chatId}`, { ...options, body: input }),

    /** Hides a chat. It can be restored until its retention has passed. */
    delete: (chatId: string, input: Wire.DeleteChatInput = {}, options?: RequestOptions): Promise<Wire.DeletionReply> =>
      api.json("DELETE", path`/chats/${chatId}`, { ...options, body: input }),

    restore: (chatId: string, options?: RequestOptions): Promise<Wire.ChatReply> =>
      api.json("POST", path`/chats/${chatId}/restore`, { ...options, body: {} }),

    /** Removes for good the deleted chats whose retention has passed. The server also does this by itself. */
    purgeDeleted: (input: Wire.PurgeInput = {}, options?: RequestOptions): Promise<Wire.PurgeReply> =>
      api.json("POST", "/chats/purge", { ...options, body: input }),

    /** File contents by checksum, for the entries of a minimal reply. */
    blobs: (chatId: string, checksums: readonly string[], options?: RequestOptions): Promise<Map<string, Uint8Array>> =>
      api.blobs(path`/chats/${chatId}/blobs`, { ...options, body: { checksums } }),

    /** Merges changes that were made on any version onto the latest. If they clash, the error has `conflict`. */
    commit: (
      chatId: string,
      input: WithBytes<Wire.CommitInput>,
      options?: RequestOptions,
    ): Promise<Wire.VersionDetail> => api.json("POST", path`/chats/${chatId}/commits`, { ...options, body: input }),

    /** How the chat stands, and then each new version and generation, until it is deleted. */
    feed: (chatId: string, options?: StreamOptions): AsyncGenerator<Wire.FeedEvent, void> =>
      api.events(path`/chats/${chatId}/feed`, options),

    messages: messages(api),
    versions: versions(api),
  });
}

function messages(api: Transport) {
  return Object.freeze({
    /** The oldest first. */
    list: (chatId: string, query?: PageOptions): Promise<Wire.MessagePage> =>
      api.list(path`/chats/${chatId}/messages`, query),

    /** Sends a prompt about the chat's latest version. */
    create: (chatId: string, input: Wire.GenerateInput, options?: RequestOptions): Promise<Wire.StartedGeneration> =>
      api.json("POST", path`/chats/${chatId}/messages`, { ...options, body: input }),

    get: (chatId: string, messageId: string, options?: RequestOptions): Promise<Wire.MessageReply> =>
      api.json("GET", path`/chats/${chatId}/messages/${messageId}`, options),
  });
}
