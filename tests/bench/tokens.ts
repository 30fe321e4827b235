// A token is `~<index>.<send time>` in base 36. The model and the subscribers live in one process,
// so the time on its monotonic clock is all that a latency needs.

const TOKEN = /~([0-9a-z]+)\.([0-9a-z]+) /g;
const TICKS_PER_MS = 100;

export function stampToken(index: number, sentAt: number): string {
  return `~${index.toString(36)}.${Math.round(sentAt * TICKS_PER_MS).toString(36)} `;
}

/** What one subscriber saw. Throws as soon as a token is lost, doubled or out of order. */
export class TokenLog {
  readonly latencies: number[] = [];
  firstSentAt = Number.NaN;
  firstSeenAt = Number.NaN;
  lastSeenAt = Number.NaN;

  /** Takes the text of an `output.delta` event, which may hold several tokens. */
  add(text: string, seenAt: number): void {
    for (const [, index = "", ticks = ""] of text.matchAll(TOKEN)) {
      const got = Number.parseInt(index, 36);
      const due = this.latencies.length;
      if (got !== due) throw new Error(`Token ${got} arrived where ${due} was due`);
      const sentAt = Number.parseInt(ticks, 36) / TICKS_PER_MS;
      if (due === 0) {
        this.firstSentAt = sentAt;
        this.firstSeenAt = seenAt;
      }
      this.lastSeenAt = seenAt;
      this.latencies.push(seenAt - sentAt);
    }
  }
}
