import type { IncomingHttpHeaders, ServerResponse } from "node:http";

/** A message of a Chat Completions request. */
export interface ChatMessage {
  role: "system" | "developer" | "user" | "assistant" | "tool";
  content?: string | { type: string; text?: string }[] | null;
  tool_calls?: { id: string; type: "function"; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
  [extension: string]: unknown;
}

/** One model request, with the parts that a script decides on picked out. */
export interface ScriptedRequest {
  /** The request's JSON, as sent. */
  body: { model: string; messages: ChatMessage[]; [field: string]: unknown };
  headers: IncomingHttpHeaders;
  messages: ChatMessage[];
  /** The current user prompt, without its `<project>` block. */
  prompt: string;
  /** What the `<project>` block holds: the listing of the project's files. */
  project: string;
  /** How many turns the assistant has taken since the prompt. */
  step: number;
  /** The text of every tool result since the prompt, oldest first. */
  toolResults: string[];
  /** Aborts when the caller hangs up before the reply is complete. */
  signal: AbortSignal;
}

export interface ScriptedToolCall {
  name: string;
  /** A string is sent as it is, so it may be broken JSON. */
  arguments: object | string;
  id?: string;
}

/** What the model says in one turn. A turn with no tool call ends the run. */
export interface ScriptedTurn {
  /** A string is cut into deltas of `chunkSize`. Each item of an iterable is one delta. */
  text?: string | AsyncIterable<string>;
  toolCalls?: ScriptedToolCall[];
  /** By default `tool_calls` if there are any, and otherwise `stop`. */
  finishReason?: string;
  /** By default, one token for every four characters. */
  usage?: { prompt_tokens: number; completion_tokens: number; [field: string]: unknown };
  /** Characters in each delta of text or arguments. By default each is sent whole. */
  chunkSize?: number;
  /** The pause before each delta. */
  delayMs?: number;
}

/** A turn, or a function that writes the HTTP response itself, which is how to script a fault. */
export type ScriptedReply = ScriptedTurn | { raw: (response: ServerResponse) => void | Promise<void> };

const PROJECT_BLOCK = /^(.*)<project>(.*)<\/project>\s*$/s;

/** Finds the current prompt, and what has happened since. */
export function readConversation(
  messages: ChatMessage[],
): Pick<ScriptedRequest, "prompt" | "project" | "step" | "toolResults"> {
  const fromUser = messages.filter(({ role }) => role === "user");
  // The agent may add notes as the user in mid-run. Only a prompt comes with the project block.
  const current = fromUser.findLast((message) => PROJECT_BLOCK.test(textOf(message))) ?? fromUser.at(-1);
  const text = current ? textOf(current) : "";
  const [, prompt = text, project = ""] = PROJECT_BLOCK.exec(text) ?? [];
  const since = current ? messages.slice(messages.indexOf(current) + 1) : messages;
  return {
    prompt: prompt.trimEnd(),
    project: project.trim(),
    step: since.filter(({ role }) => role === "assistant").length,
    toolResults: since.filter(({ role }) => role === "tool").map(textOf),
  };
}

function textOf({ content }: ChatMessage): string {
  return Array.isArray(content) ? content.map(({ text }) => text ?? "").join("") : (content ?? "");
}
