import { setTimeout as sleep } from "node:timers/promises";
import { type Caller, decode, encode } from "../http.ts";
import type { Model, Recital, Script } from "../model.ts";
import type { Server } from "../server.ts";
import { subscribe } from "../subscriber.ts";
import type { TokenLog } from "../tokens.ts";
import { type Case, hasDatabase, inTurn } from "./case.ts";

const TOKENS_PER_SECOND = 50;
const FULL_SPEED: Script = { tokens: 5000 };
const IDLE_SUBSCRIBERS = 10;
const MODEL_CALL_LIMIT_MS = 30_000;
/** Long enough for a server that writes behind its replies to catch up. */
const QUIET_MS = 1500;

/** The rows of the "Server" table. */
export function generationCases(model: Model): Case[] {
  const cases: Omit<Case, "table">[] = [
    {
      id: "server/token",
      figures: [
        { label: "Token to subscriber at 50 tokens/s, p50", unit: "ms", target: { ratio: 20 } },
        {
          label: "Token to subscriber at 50 tokens/s, p99",
          unit: "ms",
          quantile: 0.99,
          target: { ratio: 10 },
        },
      ],
      prepare: (server) => () => latencies(server, model, { generations: 1, subscribers: 1, seconds: 6 }),
    },
    {
      id: "server/throughput",
      figures: [{ label: "Tokens per second, one generation", unit: "tokens/s", target: { ratio: 10 } }],
      prepare: (server) => () => throughput(server, model),
    },
    {
      id: "server/generations",
      figures: [{ label: "50 generations at once, token p50", unit: "ms", target: { ratio: 4 } }],
      prepare: (server) => () => latencies(server, model, { generations: 50, subscribers: 1, seconds: 3 }),
    },
    {
      id: "server/subscribers",
      figures: [{ label: "100 subscribers, token p50", unit: "ms", target: { ratio: 8 } }],
      prepare: (server) => () => latencies(server, model, { generations: 1, subscribers: 100, seconds: 3 }),
    },
    {
      id: "server/first-output",
      figures: [{ label: "Prompt to first model output", unit: "ms", target: { ratio: 4 } }],
      prepare: (server) => () => firstOutput(server, model, openChat),
    },
    {
      id: "server/first-output-new-chat",
      figures: [{ label: "The same, creating the chat as well", unit: "ms" }],
      prepare: (server) => () => firstOutput(server, model, async (user) => promptNewChat(user)),
    },
    {
      id: "server/idle",
      figures: [{ label: "Database queries per idle subscriber", unit: "queries/s", target: { atMost: 0 } }],
      once: true,
      suits: hasDatabase,
      prepare: (server) => () => idleQueries(server, model),
    },
    {
      id: "server/empty",
      figures: [{ label: "Empty request (signed in, unknown route)", unit: "ms" }],
      prepare: (server) => () => emptyRequests(server),
    },
  ];
  return cases.map((each) => ({ ...each, table: "Server" }));
}

async function latencies(
  server: Server,
  model: Model,
  load: { generations: number; subscribers: number; seconds: number },
): Promise<number[]> {
  const script = { tokens: load.seconds * TOKENS_PER_SECOND, perSecond: TOKENS_PER_SECOND };
  const held = await inTurn(load.generations, () => hold(server, model.prepare(script), load.subscribers));
  await sleep(QUIET_MS);
  // Independent models do not speak in step, so their starts are spread over one token's time.
  const gapMs = 1000 / TOKENS_PER_SECOND / load.generations;
  const logs = await Promise.all(held.map((play, index) => sleep(index * gapMs).then(play)));
  await sleep(QUIET_MS);
  return logs.flat().flatMap((log) => log.latencies);
}

async function throughput(server: Server, model: Model): Promise<number[]> {
  const play = await hold(server, model.prepare(FULL_SPEED), 1);
  await sleep(QUIET_MS);
  const logs = await play();
  await sleep(QUIET_MS);
  return logs.map((log) => (FULL_SPEED.tokens * 1000) / (log.lastSeenAt - log.firstSentAt));
}

/** From sending a prompt, through opening its stream, to a token that the model gave at once. */
async function firstOutput(
  server: Server,
  model: Model,
  setUp: (user: Caller) => Promise<Prompter>,
): Promise<number[]> {
  const user = await server.nextUser();
  const samples = await inTurn(5, async () => {
    const prompt = await setUp(user);
    const recital = model.prepare({ tokens: 1 });
    recital.release();
    const start = performance.now();
    const { finished } = await subscribe(user, await prompt(recital), 1);
    return (await finished).firstSeenAt - start;
  });
  await sleep(QUIET_MS);
  return samples;
}

async function idleQueries(server: Server, model: Model): Promise<number[]> {
  const play = await hold(server, model.prepare({ tokens: 1 }), IDLE_SUBSCRIBERS);
  // The start of the generation must be in the database before the count begins.
  await sleep(4 * QUIET_MS);
  const rate = await server.database?.queriesPerSecond(5000);
  await play();
  return rate === undefined ? [] : [rate / IDLE_SUBSCRIBERS];
}

async function emptyRequests(server: Server): Promise<number[]> {
  const user = await server.nextUser();
  const replies = await inTurn(100, () => user.send({ method: "GET", path: "/none", status: 404 }));
  return replies.map((reply) => reply.ms);
}

/**
 * Starts a generation, attaches its subscribers and waits until the server has called the model.
 * The returned function lets the model speak, so that every token is live and none is replayed.
 */
async function hold(server: Server, recital: Recital, subscribers: number): Promise<() => Promise<TokenLog[]>> {
  const user = await server.nextUser();
  const id = await promptNewChat(user)(recital);
  const streams = await inTurn(subscribers, () => subscribe(user, id, recital.script.tokens));
  const finished = Promise.all(streams.map((stream) => stream.finished));
  const late = sleep(MODEL_CALL_LIMIT_MS, "late", { ref: false });
  if ((await Promise.race([recital.asked, finished, late])) === "late") {
    throw new Error("The server did not call the bench's model; see --model-port");
  }
  return () => {
    recital.release();
    return finished;
  };
}

/** Sends a recital's prompt and gives the generation's id. */
type Prompter = (recital: Recital) => Promise<string>;

function prompter(user: Caller, path: string, status: number): Prompter {
  return async ({ prompt }) => {
    const reply = await user.send({ method: "POST", path, body: encode({ prompt }), status });
    return decode<{ generation: { id: string } }>(reply).generation.id;
  };
}

const promptNewChat = (user: Caller): Prompter => prompter(user, "/chats", 201);

async function openChat(user: Caller): Promise<Prompter> {
  const reply = await user.send({ method: "POST", path: "/chats", body: encode({}), status: 201 });
  return prompter(user, `/chats/${decode<{ chat: { id: string } }>(reply).chat.id}/messages`, 202);
}
