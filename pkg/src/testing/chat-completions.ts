import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { ScriptedRequest, ScriptedTurn } from "./script.ts";

const CHARS_PER_TOKEN = 4;

/** Writes one turn as a Chat Completions event stream. It throws if the caller hangs up. */
export async function streamTurn(
  response: ServerResponse,
  { body, messages, signal }: ScriptedRequest,
  { text = "", toolCalls = [], finishReason, usage, chunkSize, delayMs }: ScriptedTurn,
): Promise<void> {
  const envelope = {
    id: `chatcmpl-scripted-${randomUUID()}`,
    object: "chat.completion.chunk",
    created: Math.floor(Date.now() / 1000),
    model: body.model,
  };
  let sentChars = 0;

  async function send(fields: object): Promise<void> {
    signal.throwIfAborted();
    const event = `data: ${JSON.stringify({ ...envelope, ...fields })}\n\n`;
    if (!response.write(event)) await once(response, "drain", { signal });
  }

  function sendDelta(delta: object, finish: string | null = null): Promise<void> {
    return send({ choices: [{ index: 0, delta, finish_reason: finish }] });
  }

  async function sendPieces(source: string | AsyncIterable<string>, toDelta: (piece: string) => object) {
    for await (const piece of typeof source === "string" ? cut(source, chunkSize) : source) {
      if (delayMs) await sleep(delayMs, undefined, { signal });
      sentChars += piece.length;
      await sendDelta(toDelta(piece));
    }
  }

  response.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-cache" });
  await sendDelta({ role: "assistant" });
  await sendPieces(text, (content) => ({ content }));
  for (const [index, { name, arguments: input, id = `call_${randomUUID()}` }] of toolCalls.entries()) {
    await sendDelta({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] });
    await sendPieces(typeof input === "string" ? input : JSON.stringify(input), (piece) => ({
      tool_calls: [{ index, function: { arguments: piece } }],
    }));
  }
  await sendDelta({}, finishReason ?? (toolCalls.length > 0 ? "tool_calls" : "stop"));

  const counts = usage ?? {
    prompt_tokens: Math.ceil(JSON.stringify(messages).length / CHARS_PER_TOKEN),
    completion_tokens: Math.ceil(sentChars / CHARS_PER_TOKEN),
  };
  await send({ choices: [], usage: { total_tokens: counts.prompt_tokens + counts.completion_tokens, ...counts } });
  response.end("data: [DONE]\n\n");
}

/** Cuts between code points, since no model sends half of a surrogate pair. */
function cut(text: string, size: number | undefined): string[] {
  return text.match(size ? new RegExp(`.{1,${size}}`, "gsu") : /.+/gs) ?? [];
}
