import type { Scope } from "../generated/wire.ts";
import { ConfigurationError } from "./errors.ts";

export interface ClientOptions {
  /** Where the API is mounted. `/api/viby` by default. */
  baseUrl?: string | URL;
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** A function is called again for every request, retry and reconnect, so it can return a fresh token. */
  headers?: HeadersInit | (() => HeadersInit | Promise<HeadersInit>);
  credentials?: RequestCredentials;
  /** How often a GET or POST is sent again after a network error or a status of 502 to 504. 2 by default. */
  retries?: number;
  /** Whose offline store the workspaces use. The server confirms it before any sync. */
  scope?: Scope;
}

export interface RequestOptions {
  signal?: AbortSignal;
  /** Makes a repeat of this POST return the first result. Each call has a random key by default. */
  idempotencyKey?: string;
  /** What a reply says of a version's files: everything (the default), all but their contents, or nothing. */
  entries?: "full" | "minimal" | "none";
}

export interface StreamOptions {
  signal?: AbortSignal;
  /** The cursor of the last event that you have. */
  after?: string;
  /** How many connections in a row may fail, from 0 to 100 (the default). Time spent offline does not count. */
  maxReconnects?: number;
  /** The first wait before a reconnect, until the server names its own. 1,000 by default. */
  retryMs?: number;
  /** How long a connection may be silent before it is replaced. 15,000 by default; heartbeats come every 5,000. */
  idleTimeoutMs?: number;
}

export function baseUrlOf({ baseUrl = "/api/viby" }: ClientOptions): string {
  const url = String(baseUrl).trim();
  if (!url || /[?#]/.test(url)) throw new ConfigurationError("baseUrl must not be blank, or hold a ? or a #.");
  return url.replace(/\/+$/, "");
}

export async function headersOf({ headers }: ClientOptions): Promise<Headers> {
  return new Headers(typeof headers === "function" ? await headers() : headers);
}

export function integer(name: string, value: number, min: number, max: number): number {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw new ConfigurationError(`${name} must be an integer from ${min} to ${max}.`);
}

/** A template tag that makes each id exactly one segment of the path. */
export function path(parts: TemplateStringsArray, ...ids: string[]): string {
  const segments = ids.map((id) => {
    if (typeof id !== "string" || /^\.{0,2}$/.test(id.trim())) throw new ConfigurationError("An id must not be blank.");
    return encodeURIComponent(id.trim());
  });
  return String.raw(parts, ...segments);
}
