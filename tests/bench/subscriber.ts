import { createParser } from "eventsource-parser";
import type { Caller } from "./http.ts";
import { TokenLog } from "./tokens.ts";

export interface Subscriber {
  /** Resolves when the stream ends, if the generation succeeded and every token came. */
  finished: Promise<TokenLog>;
}

/** Opens a generation's event stream and resolves once the server has accepted it. */
export async function subscribe(user: Caller, generationId: string, tokens: number): Promise<Subscriber> {
  const response = await user.open({
    method: "GET",
    path: `/generations/${generationId}/events`,
    headers: { accept: "text/event-stream" },
    status: 200,
  });
  const { promise: finished, resolve, reject } = Promise.withResolvers<TokenLog>();
  const log = new TokenLog();
  let seenAt = 0;
  let last = { event: "no event", data: "" };

  const parser = createParser({
    onEvent({ event = "", data }) {
      last = { event, data };
      // Tokens need no JSON escapes, so they are read straight from the frame.
      if (event === "output.delta") log.add(data, seenAt);
    },
  });
  response.setEncoding("utf8").on("error", reject);
  response.on("data", (text: string) => {
    seenAt = performance.now();
    try {
      parser.feed(text);
    } catch (error) {
      response.destroy(error as Error);
    }
  });
  response.on("end", () => {
    if (last.event !== "generation.succeeded") {
      reject(new Error(`The stream ended on ${last.event} ${last.data.slice(0, 300)}`));
    } else if (log.latencies.length !== tokens) {
      reject(new Error(`${log.latencies.length} of ${tokens} tokens arrived`));
    } else {
      resolve(log);
    }
  });
  // A stream can fail while its siblings are still connecting, before anyone awaits it.
  finished.catch(() => {});
  return { finished };
}
