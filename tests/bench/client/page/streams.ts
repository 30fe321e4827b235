import { check, projectOf, sample, time, type Workload } from "./sampling.ts";
import type { StreamedEvent, Subject } from "./subject.ts";

const EVENTS = 50_000;
/** About what one read gives when a long stream is replayed. */
const REPLAY_CHUNK_BYTES = 16_384;
/** About one TCP segment. */
const SEGMENT_BYTES = 1400;

const GENERATION = { generationId: crypto.randomUUID(), attemptId: crypto.randomUUID() };

export const events: Workload = async ({ subject }) => {
  const deltas = Array.from({ length: EVENTS }, (_, index) => ` token${index}`);
  const ms = await timeStream(subject, deltas, chunksOf(deltas, REPLAY_CHUNK_BYTES));
  return [(EVENTS / ms) * 1000];
};

export const largeEvent: Workload = (input) => {
  const deltas = [...projectOf(input).values()];
  const chunks = chunksOf(deltas, SEGMENT_BYTES);
  return sample(() => timeStream(input.subject, deltas, chunks));
};

function frame(cursor: number, type: string, data: object): string {
  const event = { cursor: `${cursor}`, ...GENERATION, type, data, createdAt: new Date(cursor).toISOString() };
  return `id: ${cursor}\nevent: ${type}\ndata: ${JSON.stringify(event)}\n\n`;
}

/** The body of a generation's stream: an event for each delta, and then its end. */
function chunksOf(deltas: string[], chunkBytes: number): Uint8Array[] {
  const frames = deltas.map((delta, index) => frame(index + 1, "output.delta", { delta }));
  const bytes = new TextEncoder().encode(frames.join("") + frame(deltas.length + 1, "generation.succeeded", {}));
  const count = Math.ceil(bytes.length / chunkBytes);
  return Array.from({ length: count }, (_, index) => bytes.slice(index * chunkBytes, (index + 1) * chunkBytes));
}

/** The chunks come from memory, so that only the client is timed. */
async function timeStream(subject: Subject, deltas: string[], chunks: Uint8Array[]): Promise<number> {
  const body = new ReadableStream({
    start(controller) {
      for (const chunk of chunks) controller.enqueue(chunk);
      controller.close();
    },
  });
  const response = new Response(body, { headers: { "content-type": "text/event-stream" } });
  const received: StreamedEvent[] = [];
  const [ms] = await time(async () => {
    for await (const event of subject.stream(async () => response)) received.push(event);
  });

  check(received.length === deltas.length + 1, `Got ${received.length} events, not ${deltas.length + 1}`);
  const wrong = received.findIndex(
    ({ cursor, data }, index) => cursor !== `${index + 1}` || (data as { delta?: string }).delta !== deltas[index],
  );
  check(wrong === -1, `Event ${wrong + 1} is not what was sent`);
  return ms;
}
