import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { strToU8, zipSync } from "fflate";
import { type Caller, decode, encode, type Reply } from "../http.ts";
import { assertSameFiles, type Project } from "../projects/project.ts";
import type { Server } from "../server.ts";

/** Stands in for watching the database when its URL is not known. */
const BLIND_SETTLE_MS = 2000;

export interface VersionReply {
  version: { id: string; chatId: string };
  entries: { path: string; checksum: string; content?: string }[];
}

/** A project together with the request body that imports it. */
export interface Upload {
  project: Project;
  body: Buffer;
}

export function filesUpload(project: Project): Upload {
  const files = Array.from(project, ([path, content]) => ({ path, content }));
  return { project, body: encode({ source: { type: "files", files } }) };
}

export function zipUpload(project: Project): Upload {
  const zip = zipSync(Object.fromEntries(Array.from(project, ([path, text]) => [path, strToU8(text)])));
  return { project, body: encode({ source: { type: "zip", base64: Buffer.from(zip).toString("base64") } }) };
}

export function assertContents(reply: Reply, project: Project): void {
  const { entries } = decode<VersionReply>(reply);
  assertSameFiles(
    entries.map((entry) => [entry.path, entry.content]),
    project,
  );
}

/** One version on one server, and the files that it should hold. */
export class StoredVersion {
  readonly project: Project;
  readonly #server: Server;
  readonly #user: Caller;
  readonly #id: string;
  readonly #path: string;

  private constructor(server: Server, user: Caller, reply: Reply, project: Project) {
    const { version } = decode<VersionReply>(reply);
    this.project = project;
    this.#server = server;
    this.#user = user;
    this.#id = version.id;
    this.#path = `/chats/${version.chatId}/versions/${version.id}`;
  }

  static async import(server: Server, user: Caller, { project, body }: Upload) {
    // Packing an upload blocks for seconds. Connections that expired meanwhile must be dropped first.
    await sleep(1);
    const reply = await user.send({ method: "POST", path: "/chats/imports", body, status: 201 });
    const version = new StoredVersion(server, user, reply, project);
    await version.settle();
    return { version, ms: reply.ms };
  }

  get(suffix = "", headers: Record<string, string> = {}): Promise<Reply> {
    return this.#user.send({ method: "GET", path: this.#path + suffix, headers, status: 200 });
  }

  post(suffix: string, input: unknown = {}, headers: Record<string, string> = {}): Promise<Reply> {
    const path = this.#path + suffix;
    return this.#user.send({ method: "POST", path, body: encode(input), headers, status: 201 });
  }

  /** The version that a reply to `post` created. */
  child(reply: Reply, project: Project = this.project): StoredVersion {
    return new StoredVersion(this.#server, this.#user, reply, project);
  }

  /**
   * Checks the version's files by checksum, then waits for the server to finish storing it, so
   * that writes made after a reply never slow the next measurement of either server.
   */
  async settle(): Promise<void> {
    const { entries } = decode<VersionReply>(await this.get("", { prefer: "return=minimal" }));
    assertSameFiles(
      entries.map((entry) => [entry.path, entry.checksum]),
      new Map(Array.from(this.project, ([path, text]) => [path, hash("sha256", text)])),
    );
    await (this.#server.database?.stored(this.#id) ?? sleep(BLIND_SETTLE_MS));
  }
}
