import { randomUUID } from "node:crypto";
import { signToken } from "../../scripts/local/token.ts";
import { Database } from "./database.ts";
import { Caller } from "./http.ts";

/** A secret signs in any number of users; ready-made tokens are used in turn. */
export type Credentials = { secret: string } | { tokens: string[] };

export interface ServerAddress {
  /** Includes the base path. */
  url: string;
  credentials: Credentials;
  databaseUrl: string | undefined;
}

/** Anything that speaks the wire API. */
export class Server {
  readonly url: string;
  readonly database: Database | undefined;
  readonly #credentials: Credentials;
  #users = 0;

  constructor({ url, credentials, databaseUrl }: ServerAddress) {
    this.url = url.replace(/\/+$/, "");
    this.database = databaseUrl ? new Database(databaseUrl) : undefined;
    this.#credentials = credentials;
  }

  /** Work is spread over users so that the per-user rate and generation limits stay on. */
  async nextUser(): Promise<Caller> {
    return new Caller(this.url, await this.#nextToken());
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.database?.close();
  }

  async #nextToken(): Promise<string> {
    if ("secret" in this.#credentials) {
      const { secret } = this.#credentials;
      return signToken({ secret, tenantId: "bench", userId: randomUUID() });
    }
    const { tokens } = this.#credentials;
    return tokens[this.#users++ % tokens.length] ?? "";
  }
}
