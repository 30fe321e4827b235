// What the scripted model says. Each script has a prompt of its own, so tests can share one model and run at once.
import type { ScriptedReply, ScriptedRequest, ScriptedToolCall } from "viby-edge/testing";
import { type Ending, eventStream, json } from "./loopback.ts";

/** The model's answer at one step of a run. */
export type Turn = ScriptedReply | ((request: ScriptedRequest) => ScriptedReply | Promise<ScriptedReply>);

export interface Script {
  prompt: string;
  /** The model requests made for this prompt so far. */
  requests: ScriptedRequest[];
}

const scripts = new Map<string, Script & { turns: Turn[] }>();

/** Answers `prompt` with one turn per step. The last turn repeats. */
export function scriptFor(prompt: string, ...turns: Turn[]): Script {
  const entry = { prompt, turns, requests: [] };
  scripts.set(prompt, entry);
  return entry;
}

export const script = (...turns: Turn[]) => scriptFor(`Scripted prompt ${scripts.size + 1}`, ...turns);

export function respond(request: ScriptedRequest): ScriptedReply | Promise<ScriptedReply> {
  const entry = scripts.get(request.prompt);
  if (!entry) return refuse(400, `No script answers the prompt ${request.prompt.slice(0, 100)}`);
  entry.requests.push(request);
  return play(entry.turns, request.step, request);
}

function play(turns: Turn[], index: number, request: ScriptedRequest) {
  const turn = turns[Math.min(index, turns.length - 1)] as Turn;
  return typeof turn === "function" ? turn(request) : turn;
}

/** A step that is answered differently each time that it is tried. The last answer repeats. */
export function tries(...turns: Turn[]): Turn {
  let count = 0;
  return (request) => play(turns, count++, request);
}

export const DONE: ScriptedReply = { text: "Done." };

export const NEVER = new Promise<never>(() => {});

/** Says each string as one delta, and waits at each promise. */
export function say(...pieces: (string | Promise<unknown>)[]): Turn {
  async function* text() {
    for (const piece of pieces) {
      if (typeof piece === "string") yield piece;
      else await piece;
    }
  }
  return () => ({ text: text() });
}

/** Starts to answer and never finishes. */
export const HANG = say("Thinking", NEVER);

export const call = (tool: string, input: object | string) => ({ name: `workspace_${tool}`, arguments: input });

export const calls = (...toolCalls: ScriptedToolCall[]): ScriptedReply => ({ toolCalls });

export function writes(files: Record<string, string>): ScriptedReply {
  return calls(...Object.entries(files).map(([path, content]) => call("write_file", { path, content })));
}

export const tokens = (input: number, output: number) => ({ prompt_tokens: input, completion_tokens: output });

export function refuse(status: number, message: string, headers?: Record<string, string>): ScriptedReply {
  return { raw: json(status, { error: { message } }, headers) };
}

/** One Chat Completions frame, for the streams that a well-behaved model would not send. */
export function chunk(delta: object, finishReason: string | null = null): string {
  return `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: finishReason }] })}\n\n`;
}

/** A frame that holds a write call with these arguments, whole or not. */
export function writeChunk(argumentText: string): string {
  const write = { name: "workspace_write_file", arguments: argumentText };
  return chunk({ tool_calls: [{ index: 0, id: "call_raw", type: "function", function: write }] });
}

export const frames = (text: string, ending: Ending): ScriptedReply => ({ raw: eventStream(text, ending) });

/** The step of each request, in which a repeated step shows twice. */
export const stepsOf = ({ requests }: Script) => requests.map((request) => request.step);

export const lastRequest = ({ requests }: Script) => requests.at(-1) as ScriptedRequest;

/** The tool results that the model saw in its last request. */
export const resultsOf = (script: Script) => lastRequest(script).toolResults;
