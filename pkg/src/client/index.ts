export type * from "../generated/wire.ts";
export type { WorkspaceSource } from "../workspace/create.ts";
export type { WorkspaceTools } from "../workspace/tools.ts";
export type * from "../workspace/types.ts";
export type { Workspace } from "../workspace/workspace.ts";
export type { OpenOptions } from "../workspace/workspaces.ts";
export type { GetChatOptions, ListChatsOptions } from "./chats.ts";
export type { VibyWebClient } from "./client.ts";
export {
  type ApiErrorCode,
  ConfigurationError,
  type MergeConflict,
  VibyApiClientError,
  VibyStorageError,
  VibyStreamDisconnectedError,
  VibyStreamProtocolError,
} from "./errors.ts";
export type { Outcome } from "./generations.ts";
export type { Bytes, FileInput, ImportOptions } from "./imports.ts";
export type { ClientOptions, RequestOptions, StreamOptions } from "./options.ts";
export type { ChangeInput, PageOptions } from "./versions.ts";
