import type { Entry, Message, Version } from "viby-edge";
import { Run } from "./run.ts";
import { viby } from "./session.ts";

/** One chat on the screen: what the server holds, and the generation that is adding to it. */
export class OpenChat {
  readonly id: string;
  title = "";
  messages: Message[] = [];
  /** The newest first. */
  versions: Version[] = [];
  /** The version on show, which the next prompt starts from. */
  version: Version | undefined;
  entries: Entry[] = [];
  /** The last prompt's generation, until it has succeeded. */
  run: Run | undefined;

  readonly #onChange: () => void;
  readonly #closing = new AbortController();
  readonly #texts = new Map<string, Promise<string>>();
  #syncing = new AbortController();

  constructor(id: string, onChange: () => void) {
    this.id = id;
    this.#onChange = onChange;
  }

  /** Stops listening. A generation goes on without us. */
  close(): void {
    this.#closing.abort();
  }

  /** Shows the chat as the server has it, and follows its generation to the end if there is one. */
  async sync(): Promise<void> {
    this.#syncing.abort();
    this.#syncing = new AbortController();
    const signal = this.#signal;
    const detail = await viby.chats.get(this.id, { messagesLimit: 100, versionsLimit: 100, signal });
    const messages = [...detail.messages];
    for (let after = detail.messagesNextCursor; after; ) {
      const page = await viby.chats.messages.list(this.id, { after, limit: 100, signal });
      messages.push(...page.messages);
      after = page.nextCursor;
    }

    // A prompt with no answer yet has a generation that is running, or can be resumed.
    const last = messages.at(-1);
    const unanswered = last?.role === "user" ? last.generationId : null;
    const baseId = unanswered && (await viby.generations.get(unanswered, { signal })).generation.baseVersionId;
    const shown = await this.#fetchVersion(baseId ?? detail.versions[0]?.id);

    this.title = detail.chat.title;
    this.messages = messages;
    this.versions = detail.versions;
    this.run = unanswered ? new Run(unanswered) : undefined;
    this.#show(shown);
    if (this.run) await this.#follow(this.run);
  }

  async send(prompt: string): Promise<void> {
    // The server knows the latest version better than this page, so only an older one is named.
    const older = this.version?.id === this.versions[0]?.id ? undefined : this.version;
    if (older) await viby.chats.versions.iterate(this.id, older.id, { prompt });
    else await viby.chats.messages.create(this.id, { prompt });
  }

  async stop(): Promise<void> {
    if (this.run) await viby.generations.cancel(this.run.id);
  }

  /** `resume` goes on from the files written so far, and `retry` starts over. */
  async restart(how: "resume" | "retry"): Promise<void> {
    const { run } = this;
    if (!run) return;
    await viby.generations[how](run.id);
    await this.#follow(run);
  }

  async showVersion(versionId: string): Promise<void> {
    this.#show(await this.#fetchVersion(versionId));
  }

  /** The text of a stored file. Versions share most files, so each is fetched once, by checksum. */
  textOf({ checksum }: Entry): Promise<string> {
    let text = this.#texts.get(checksum);
    if (!text) {
      text = viby.chats.blobs(this.id, [checksum]).then((blobs) => new TextDecoder().decode(blobs.get(checksum)));
      text.catch(() => this.#texts.delete(checksum));
      this.#texts.set(checksum, text);
    }
    return text;
  }

  /** Aborts when the chat is closed, or when a later `sync` takes over. */
  get #signal(): AbortSignal {
    return AbortSignal.any([this.#closing.signal, this.#syncing.signal]);
  }

  async #follow(run: Run): Promise<void> {
    for await (const event of viby.generations.stream(run.id, { after: run.cursor, signal: this.#signal })) {
      run.apply(event);
      this.#onChange();
    }
    if (run.status === "succeeded") await this.sync();
  }

  async #fetchVersion(versionId: string | undefined) {
    if (!versionId) return undefined;
    return viby.chats.versions.get(this.id, versionId, { entries: "minimal", signal: this.#signal });
  }

  #show(detail: { version: Version; entries: Entry[] } | undefined): void {
    this.version = detail?.version;
    this.entries = detail?.entries ?? [];
    this.#onChange();
  }
}
