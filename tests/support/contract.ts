import assert from "node:assert/strict";
import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";

// biome-ignore lint/suspicious/noExplicitAny: replies are checked against the OpenAPI document as they arrive
export type Json = any;

export interface Reply {
  status: number;
  headers: Headers;
  bytes: Uint8Array;
  /** The parsed body, if it is JSON. */
  body: Json;
}

export interface Route {
  method: string;
  /** As in the document, such as `/chats/{chatId}`. */
  template: string;
}

const METHODS = ["get", "post", "put", "patch", "delete"];

/** The OpenAPI document that a Worker serves, as a judge of that Worker's replies. */
export class Contract {
  readonly routes: Route[];
  readonly #document: Json;
  readonly #ajv = new Ajv2020({ strict: false, logger: false });

  constructor(document: Json) {
    this.#document = document;
    formats.default(this.#ajv);
    this.#ajv.addSchema(document, "api");
    this.routes = Object.entries<Json>(document.paths)
      .flatMap(([template, item]) =>
        METHODS.filter((method) => method in item).map((method) => ({ method: method.toUpperCase(), template })),
      )
      // A literal segment wins over a parameter: /chats/imports is not a chat.
      .sort((a, b) => a.template.split("{").length - b.template.split("{").length);
  }

  checkReply(method: string, path: string, reply: Reply): void {
    const label = `${method} ${path.slice(0, 200)} answered ${reply.status}`;
    if (reply.status >= 400) {
      assert.equal(typeof reply.body?.error, "string", `${label} with no envelope: ${Buffer.from(reply.bytes)}`);
      assert.equal(typeof reply.body.code, "string", `${label} with no code`);
    }
    const route = this.#route(method, path);
    if (!route && reply.status >= 400) return;
    assert.ok(route, `${label}, but the document has no such route`);

    const responses = ["paths", route.template, method.toLowerCase(), "responses"];
    const fallbacks = reply.status >= 400 ? [`${String(reply.status)[0]}XX`, "default"] : [];
    const status = [String(reply.status), ...fallbacks].find((key) => this.#at([...responses, key]));
    assert.ok(status, `${label}, which the document does not list`);

    const response = this.#resolve([...responses, status]);
    const schema = [...response, "content", "application/json", "schema"];
    if (this.#at(schema)) this.#validate(schema, reply.body, label);
  }

  checkEvent(event: Json): void {
    const schema = "generationId" in event ? "GenerationEvent" : "FeedEvent";
    this.#validate(["components", "schemas", schema], event, `Event ${event.type}`);
  }

  #route(method: string, path: string): Route | undefined {
    const segments = (text: string) => text.split("/").filter(Boolean);
    const given = segments(path.replace(/\?.*/s, ""));
    return this.routes.find((route) => {
      const wanted = segments(route.template);
      const fits = wanted.every((segment, index) => segment.startsWith("{") || segment === given[index]);
      return route.method === method && wanted.length === given.length && fits;
    });
  }

  #at(location: string[]): Json {
    return location.reduce((node, key) => node?.[key], this.#document);
  }

  #resolve(location: string[]): string[] {
    return this.#at(location).$ref?.split("/").slice(1) ?? location;
  }

  #validate(location: string[], value: Json, label: string): void {
    const pointer = location.map((key) => encodeURIComponent(key.replaceAll("/", "~1"))).join("/");
    const validate = this.#ajv.getSchema(`api#/${pointer}`);
    assert.ok(validate, `The document has no schema at ${location.join(" ")}`);
    if (!validate(value)) assert.fail(`${label}, against the document: ${this.#ajv.errorsText(validate.errors)}`);
  }
}

/** Asserts an error reply and, given `cause`, that its message names what was wrong. */
export function assertRefused(reply: Reply, status: number, code: string, cause?: RegExp): void {
  const said = JSON.stringify(reply.body)?.slice(0, 300);
  const got = [reply.status, reply.body?.code];
  assert.deepEqual(got, [status, code], `Wanted ${status} ${code}, got ${reply.status} ${said}`);
  if (cause) assert.match(reply.body.error, cause);
}

export const assertInvalid = (reply: Reply, cause: RegExp) => assertRefused(reply, 400, "configuration_error", cause);

export const assertMissing = (reply: Reply) => assertRefused(reply, 404, "not_found");

/** Asserts that a resource has exactly these fields, which pins the document itself to the wire API. */
export function assertFields(resource: Json, fields: string): void {
  assert.deepEqual(Object.keys(resource).sort(), fields.split(/\s+/).sort());
}

/** One field of each item. */
export const each = (items: Json[], field: string): Json[] => items.map((item) => item[field]);
