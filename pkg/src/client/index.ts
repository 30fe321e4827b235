export type * from "../generated/wire.ts";
export type { FileInput, GetChatOptions, ImportOptions, ListChatsOptions } from "./chats.ts";
export type { VibyWebClient } from "./client.ts";
export {
  type ApiErrorCode,
  ConfigurationError,
  VibyApiClientError,
  VibyStreamDisconnectedError,
  VibyStreamProtocolError,
} from "./errors.ts";
export type { Outcome } from "./generations.ts";
export type { ClientOptions, RequestOptions, StreamOptions } from "./options.ts";
export type { ChangeInput, PageOptions } from "./versions.ts";
