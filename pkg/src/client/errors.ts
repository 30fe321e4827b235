import type { ErrorCode, FileConflict } from "../generated/wire.ts";

export interface MergeConflict {
  latestVersionId: string;
  conflicts: FileConflict[];
}

/** The server's own codes, or `http_<status>` for a failure that came without one. */
export type ApiErrorCode = ErrorCode | "invalid_response" | `http_${number}`;

/** The server refused a request, or failed. */
export class VibyApiClientError extends Error {
  override readonly name = "VibyApiClientError";
  readonly status: number;
  readonly code: ApiErrorCode;
  /** The response's JSON, or else its text. */
  readonly body: unknown;
  /** How long the server asked the caller to wait, if it did. */
  readonly retryAfterMs: number | undefined;

  constructor(response: Response, code: ApiErrorCode, message: string, body: unknown) {
    super(message);
    this.status = response.status;
    this.code = code;
    this.body = body;
    this.retryAfterMs = Number(response.headers.get("retry-after")) * 1000 || undefined;
  }

  /** Both sides of each file that a commit could not merge. */
  get conflict(): MergeConflict | undefined {
    return this.code === "merge_conflict" ? (this.body as MergeConflict) : undefined;
  }
}

/** A stream used up its reconnects. The generation goes on: stream again with `after: error.cursor`. */
export class VibyStreamDisconnectedError extends Error {
  override readonly name = "VibyStreamDisconnectedError";
  readonly cursor: string | undefined;
  readonly reconnects: number;

  constructor(cursor: string | undefined, reconnects: number, cause: unknown) {
    super(`The event stream stayed disconnected through ${reconnects} reconnects.`, { cause });
    this.cursor = cursor;
    this.reconnects = reconnects;
  }
}

/** A stream sent something that is not an event. */
export class VibyStreamProtocolError extends Error {
  override readonly name = "VibyStreamProtocolError";
}

/** An option or argument is wrong. Nothing was sent. */
export class ConfigurationError extends Error {
  override readonly name = "ConfigurationError";
  readonly code = "configuration_error";
}

/** The device could not store a workspace. The edit is still in memory, and the next call tries again. */
export class VibyStorageError extends Error {
  override readonly name = "VibyStorageError";

  constructor(cause: unknown) {
    super("The workspace could not be stored on this device.", { cause });
  }
}

export async function errorOfResponse(response: Response): Promise<VibyApiClientError> {
  const text = await response.text().catch(() => "");
  const body = await new Response(text).json().catch(() => text);
  const code = typeof body?.code === "string" ? body.code : (`http_${response.status}` as const);
  const message = typeof body?.error === "string" ? body.error : `The server answered with status ${response.status}.`;
  return new VibyApiClientError(response, code, message, body);
}

export function invalidResponse(response: Response, expected: string): VibyApiClientError {
  return new VibyApiClientError(response, "invalid_response", `The response is not ${expected}. Check baseUrl.`, null);
}
