import assert from "node:assert/strict";
import { createParser } from "eventsource-parser";
import { type Contract, each, type Json } from "./contract.ts";
import { until } from "./wait.ts";

/** One connection to a generation's events or a chat's feed, read by a parser that the product does not share. */
export class Subscription {
  readonly headers: Headers;
  readonly events: Json[] = [];
  readonly comments: string[] = [];
  /** Everything that has arrived, unparsed. */
  text = "";
  readonly #reader: ReadableStreamDefaultReader<string>;
  #ending: { error?: unknown } | undefined;

  constructor(response: Response, contract: Contract) {
    assert.equal(response.status, 200);
    assert.ok(response.body);
    this.headers = response.headers;
    this.#reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    this.#read(contract).then(
      () => (this.#ending = {}),
      (error) => (this.#ending = { error }),
    );
  }

  /** Waits for an event of this type that passes `test`. */
  event(type: string, test: (data: Json) => boolean = () => true): Promise<Json> {
    return until(`a ${type} event arrives`, () => {
      const found = this.events.find((event) => event.type === type && test(event.data));
      if (found || !this.#ending) return found;
      throw this.#ending.error ?? new Error(`The stream closed with no ${type}: ${each(this.events, "type")}`);
    });
  }

  /** Waits for the server to close the stream, and gives all its events. */
  async end(): Promise<Json[]> {
    const { error } = await until("the stream closes", () => this.#ending);
    if (error) throw error;
    return this.events;
  }

  disconnect(): Promise<void> {
    return this.#reader.cancel();
  }

  async #read(contract: Contract): Promise<void> {
    const parser = createParser({
      onComment: (comment) => this.comments.push(comment),
      onError: (error) => assert.fail(error),
      onEvent: (frame) => {
        const event = JSON.parse(frame.data);
        assert.deepEqual([frame.id, frame.event], [event.cursor, event.type]);
        // A feed's opening repeats the latest cursor, which is 0 in a chat where nothing has happened.
        const previous = this.events.at(-1)?.cursor ?? (event.type === "feed.opened" ? -1 : 0);
        assert.ok(BigInt(event.cursor) > BigInt(previous), "Cursors must increase");
        contract.checkEvent(event);
        this.events.push(event);
      },
    });
    for (let chunk = await this.#reader.read(); !chunk.done; chunk = await this.#reader.read()) {
      this.text += chunk.value;
      parser.feed(chunk.value);
    }
  }
}

/** The data of the events of one type. */
export function dataOf(events: Json[], type: string): Json[] {
  return events.filter((event) => event.type === type).map((event) => event.data);
}

/** What the assistant said, put together from its deltas. */
export const spokenText = (events: Json[]) => each(dataOf(events, "output.delta"), "delta").join("");

/** The types of the events that are not about parts or output. */
export const milestones = (events: Json[]) => each(events, "type").filter((type) => !/^(part|output)\./.test(type));

/** Asserts that each part starts once and ends once, so that no reader is left with a spinner. */
export function assertPartsClosed(events: Json[]): void {
  const started = each(dataOf(events, "part.started"), "partId");
  const completed = each(each(dataOf(events, "part.completed"), "part"), "id");
  const failed = each(dataOf(events, "part.failed"), "partId");
  assert.equal(new Set(started).size, started.length);
  assert.deepEqual([...completed, ...failed].sort(), started.sort());
}
