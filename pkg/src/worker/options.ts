import type { Scope } from "../generated/wire.ts";

export type { Scope };

/** A scope with headers for the response, a response of your own, or nothing for a 401. */
export type Authentication = { scope: Scope; headers?: HeadersInit } | Response | null | undefined;

export type ModelId = `${"anthropic" | "openai" | "openai-compatible"}/${string}`;

export interface ModelOptions {
  id: ModelId;
  /** `ANTHROPIC_API_KEY` or `OPENAI_API_KEY` by default, except for a compatible server with its own `baseUrl`. */
  apiKey?: string;
  /** `ANTHROPIC_BASE_URL` or `OPENAI_BASE_URL` by default. */
  baseUrl?: string;
  headers?: Record<string, string>;
  /** Top-level fields to add to each request. `null` removes one. */
  body?: Record<string, unknown>;
}

export interface WorkerOptions<Env = unknown> {
  /** `/api/viby` by default. */
  basePath?: string;
  /** What new projects are built with. `vite` by default. */
  framework?: string;
  /** Replaces the built-in check of a bearer JWT. It must not read the request's body. */
  authenticate?(request: Request, env: Env): Authentication | Promise<Authentication>;
  /** The origins whose pages may call the API, besides the Worker's own. `VIBY_ALLOWED_ORIGINS` by default. */
  allowedOrigins?: readonly string[];
  /** The model of prompts that name none. `VIBY_MODEL` by default. */
  model?: ModelId | ModelOptions;
  /** More models, by the alias that a prompt's `model` gives. */
  models?: Record<string, ModelId | ModelOptions>;
  /** What one attempt may spend. At a limit it fails, and `resume` goes on from its staged files. */
  agent?: {
    /** Requests to the model. 20 by default. */
    maxSteps?: number;
    /** 900,000 by default. */
    maxDurationMs?: number;
    /** Input and output, less what was read from the vendor's cache. 200,000 by default. */
    maxTokens?: number;
    /** For one step. 16,384 by default. */
    maxOutputTokens?: number;
    /** How long the model may send nothing before the step is tried again. 120,000 by default. */
    stallTimeoutMs?: number;
    /** For one step. 6 by default. */
    maxRetries?: number;
  };
  retention?: {
    /** How long a deleted chat can be restored, or `null` for ever. 30 days by default. */
    deletedChatsMs?: number | null;
  };
  /** For each user. */
  limits?: {
    /** 1,000 by default. */
    requestBurst?: number;
    /** 200 by default. */
    requestsPerSecond?: number;
    /** 20 by default. */
    activeGenerations?: number;
  };
}
