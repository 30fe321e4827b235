import { parseArgs } from "node:util";
import { type RunOptions, runFlags, runOptions, runUsage, wholeNumber } from "./run.ts";
import type { ServerAddress } from "./server.ts";

const REPEATS = { rounds: 5, warmup: 2 };

export const USAGE = `Usage: npm run bench -- [options]

Times generations and versions over HTTP. With no --url, it starts this repository's Worker on a
new PostgreSQL cluster. \`npm run bench -- --client --help\` describes the client's benchmark.

  --url <url>           A running server, with its base path: http://127.0.0.1:8787/api/viby
  --secret <secret>     Its HS256 JWT secret, or
  --token <token>       a bearer token; give three users' tokens to run 50 generations at once
  --database <url>      Its PostgreSQL database, for the rows that count queries and bytes
  --peer <url>          A second server to compare with; takes --peer-secret, --peer-token and
                        --peer-database
  --model-port <port>   Port of the scripted model. Point each running server at
                        http://127.0.0.1:<port>/v1 (Chat Completions)
${runUsage(REPEATS)}`;

export interface Options extends RunOptions {
  server: ServerAddress | undefined;
  peer: ServerAddress | undefined;
  modelPort: number | undefined;
}

export function parseOptions(args: string[]): Options {
  const text = { type: "string" } as const;
  const texts = { type: "string", multiple: true } as const;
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
      ...runFlags(REPEATS),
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
    ...runOptions(values),
  };
}
