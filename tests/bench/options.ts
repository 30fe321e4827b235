import { parseArgs } from "node:util";
import type { Repeats } from "./measure.ts";
import type { ServerAddress } from "./server.ts";

export const USAGE = `Usage: npm run bench -- [options]

Times generations and versions over HTTP. With no --url, it starts this repository's Worker on a
new PostgreSQL cluster.

  --url <url>           A running server, with its base path: http://127.0.0.1:8787/api/viby
  --secret <secret>     Its HS256 JWT secret, or
  --token <token>       a bearer token; give three users' tokens to run 50 generations at once
  --database <url>      Its PostgreSQL database, for the rows that count queries and bytes
  --peer <url>          A second server to compare with; takes --peer-secret, --peer-token and
                        --peer-database
  --model-port <port>   Port of the scripted model. Point each running server at
                        http://127.0.0.1:<port>/v1 (Chat Completions)
  --only <pattern>      Run the rows whose id matches this regular expression
  --list                Print the ids of the rows and stop
  --rounds <n>          Measured rounds (default 5)
  --warmup <n>          Discarded rounds before them (default 2)
  --json <file>         Also write the results as JSON

It exits with 1 if a server gave a wrong answer. A missed target is only reported.`;

export interface Options {
  server: ServerAddress | undefined;
  peer: ServerAddress | undefined;
  modelPort: number | undefined;
  only: RegExp;
  repeats: Repeats;
  json: string | undefined;
  list: boolean;
  help: boolean;
}

export function parseOptions(args: string[]): Options {
  const text = { type: "string" } as const;
  const texts = { type: "string", multiple: true } as const;
  const flag = { type: "boolean", default: false } as const;
  const { values } = parseArgs({
    args,
    options: {
      url: text,
      secret: text,
      token: texts,
      database: text,
      peer: text,
      "peer-secret": text,
      "peer-token": texts,
      "peer-database": text,
      "model-port": text,
      only: { ...text, default: "" },
      rounds: { ...text, default: "5" },
      warmup: { ...text, default: "2" },
      json: text,
      list: flag,
      help: flag,
    },
  });

  const address = (url: string | undefined, prefix: "" | "peer-"): ServerAddress | undefined => {
    if (url === undefined) return undefined;
    if (!/^https?:\/\//.test(url)) throw new Error(`${url} is not an HTTP URL`);
    const secret = values[`${prefix}secret`];
    const tokens = values[`${prefix}token`];
    const credentials = secret ? { secret } : tokens && { tokens };
    if (!credentials) throw new Error(`${url} needs --${prefix}secret or --${prefix}token`);
    return { url, credentials, databaseUrl: values[`${prefix}database`] };
  };
  const port = values["model-port"];
  return {
    server: address(values.url, ""),
    peer: address(values.peer, "peer-"),
    modelPort: port === undefined ? port : wholeNumber("--model-port", port, 1),
    only: new RegExp(values.only),
    repeats: {
      rounds: wholeNumber("--rounds", values.rounds, 1),
      warmup: wholeNumber("--warmup", values.warmup, 0),
    },
    json: values.json,
    list: values.list,
    help: values.help,
  };
}

function wholeNumber(flag: string, text: string, least: number): number {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new Error(`${flag} takes a whole number of at least ${least}, not "${text}"`);
}
