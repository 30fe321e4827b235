import assert from "node:assert/strict";
import { unzipSync } from "fflate";
import { createVibyWebClient } from "viby-edge";
import type { Scope } from "viby-edge/worker";
import { type Api, Caller } from "./caller.ts";
import type { Json } from "./contract.ts";
import { Subscription } from "./events.ts";
import { type Files, filesSource, PROJECT } from "./files.ts";
import type { Script } from "./scripts.ts";

export const chatPath = (chat: Json) => `/chats/${chat.id}`;
export const versionPath = (version: Json) => `/chats/${version.chatId}/versions/${version.id}`;
export const generationPath = (generation: Json) => `/generations/${generation.id}`;

/** A signed-in caller, with the steps that many tests share. */
export class User extends Caller {
  readonly scope: Scope;

  constructor(api: Api, scope: Scope, token: string) {
    super(api, { authorization: `Bearer ${token}` });
    this.scope = scope;
  }

  /** The package's own client, signed in as this user. */
  client(options: Parameters<typeof createVibyWebClient>[0] = {}) {
    return createVibyWebClient({ baseUrl: this.api.url, headers: this.headers, ...options });
  }

  async createChat(input: object = {}): Promise<Json> {
    return (await this.post("/chats", input)).chat;
  }

  async listChats(): Promise<Json[]> {
    return (await this.pages("/chats?limit=100", "chats")).flat();
  }

  /** Gives `{chat, version, skipped}`. */
  import(files: Files = PROJECT, input: object = {}): Promise<Json> {
    return this.post("/chats/imports", { source: filesSource(files), ...input });
  }

  /** A chat's versions, the newest first. */
  async versions(chat: Json): Promise<Json[]> {
    return (await this.pages(`${chatPath(chat)}/versions?limit=100`, "versions")).flat();
  }

  async latestFiles(chat: Json): Promise<Files> {
    return this.files((await this.versions(chat))[0]);
  }

  /** Writes text files on top of a version, and gives the new one. */
  async write(version: Json, files: Record<string, string>): Promise<Json> {
    const changes = Object.entries(files).map(([path, content]) => ({ type: "write", path, content }));
    return (await this.with({ prefer: "entries=none" }).post(`${versionPath(version)}/changes`, { changes })).version;
  }

  /** A version's files, with each binary fetched from its own route. */
  async files(version: Json): Promise<Files> {
    const files: Files = {};
    for (const entry of (await this.get(versionPath(version))).entries) {
      files[entry.path] =
        entry.type === "text"
          ? entry.content
          : (await this.send("GET", `${versionPath(version)}/artifacts/${entry.artifactId}`)).bytes;
    }
    return files;
  }

  /** A version's files, from its ZIP download. */
  async download(version: Json): Promise<Files> {
    const reply = await this.send("GET", `${versionPath(version)}/download`);
    assert.equal(reply.status, 200);
    return unzipSync(reply.bytes);
  }

  /** Sends a script's prompt, in a new chat unless one is given. */
  async start(script: Script, chat?: Json, input: object = {}): Promise<Json> {
    const path = chat ? `${chatPath(chat)}/messages` : "/chats";
    return (await this.post(path, { prompt: script.prompt, ...input })).generation;
  }

  subscribe(generation: Json, after?: string): Promise<Subscription> {
    return this.#stream(`${generationPath(generation)}/events`, after);
  }

  feed(chat: Json, after?: string): Promise<Subscription> {
    return this.#stream(`${chatPath(chat)}/feed`, after);
  }

  /** Waits for a generation to end in `status`, and gives its details with its `events`. */
  async finish(generation: Json, status = "succeeded"): Promise<Json> {
    const events = await (await this.subscribe(generation)).end();
    const details = await this.get(generationPath(generation));
    assert.equal(details.generation.status, status, `It ${details.generation.status}: ${details.generation.error}`);
    return { ...details, events };
  }

  /** Runs a script to success. */
  async generate(script: Script, chat?: Json, input?: object): Promise<Json> {
    return this.finish(await this.start(script, chat, input));
  }

  /** A generation's whole log, from its event pages. */
  async events(generation: Json): Promise<Json[]> {
    return (await this.pages(`${generationPath(generation)}/events/page?limit=500`, "events")).flat();
  }

  async #stream(path: string, after?: string): Promise<Subscription> {
    const caller = this.with(after === undefined ? {} : { "last-event-id": after });
    return new Subscription(await caller.fetch("GET", path), this.api.contract);
  }
}
