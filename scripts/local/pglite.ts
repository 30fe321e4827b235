import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { createServer, type Socket } from "node:net";
import { dirname } from "node:path";
import { PGlite } from "@electric-sql/pglite";
import { batchesFrom, endsIdle, ROLL_BACK } from "./pg-wire.ts";
import { LOOPBACK, listen } from "./ports.ts";

export interface EmbeddedPostgres {
  url: string;
  stop(): Promise<void>;
}

/** A client that goes quiet inside a transaction keeps all others waiting, so it is cut off. */
const IDLE_IN_TRANSACTION_MS = 15_000;

/**
 * Serves PGlite, with its data in `dir`, to any number of TCP clients.
 *
 * PGlite is a single session. Like a pooler in transaction mode, this server lends it to one client
 * at a time, until that client's transaction is over. PGlite's own socket server takes turns by
 * message, which lets one client bind the unnamed statement that another has just parsed.
 */
export async function startEmbeddedPostgres({ dir }: { dir: string }): Promise<EmbeddedPostgres> {
  if (!existsSync(dir)) await createCluster(dir);
  const db = await PGlite.create(dir);
  const clients = new Map<Socket, Promise<void>>();
  let lastTurn = Promise.resolve();

  /** Waits for the session, and returns the function that gives it back. */
  async function takeTurn(): Promise<() => void> {
    const previous = lastTurn;
    const { promise, resolve } = Promise.withResolvers<void>();
    lastTurn = promise;
    await previous;
    return resolve;
  }

  async function exchange(batch: Uint8Array): Promise<Buffer> {
    const reply: Buffer[] = [];
    await db.execProtocolRawStream(batch, { onRawData: (bytes) => reply.push(Buffer.from(bytes)) });
    return Buffer.concat(reply);
  }

  async function serve(socket: Socket): Promise<void> {
    let endTurn: (() => void) | undefined;
    try {
      for await (const batch of batchesFrom(socket)) {
        endTurn ??= await takeTurn();
        const reply = await exchange(batch);
        socket.write(reply);
        if (endsIdle(reply)) {
          endTurn();
          endTurn = undefined;
        }
        socket.setTimeout(endTurn ? IDLE_IN_TRANSACTION_MS : 0);
      }
    } catch {
      // A client that vanishes or speaks another protocol only loses its own connection.
    } finally {
      socket.destroy();
      if (endTurn) await exchange(ROLL_BACK).finally(endTurn);
      clients.delete(socket);
    }
  }

  const server = createServer({ noDelay: true }, (socket) => {
    socket.on("timeout", () => socket.destroy());
    clients.set(socket, serve(socket));
  });
  const port = await listen(server);

  return {
    url: `postgres://postgres:postgres@${LOOPBACK}:${port}/postgres`,
    async stop() {
      const closed = once(server.close(), "close");
      for (const socket of clients.keys()) socket.destroy();
      await Promise.all([closed, ...clients.values()]);
      await db.close();
    },
  };
}

/** Initialises beside `dir` and renames, so that a kill cannot leave half a cluster there. */
async function createCluster(dir: string): Promise<void> {
  const draft = `${dir}.draft`;
  await mkdir(dirname(dir), { recursive: true });
  await rm(draft, { recursive: true, force: true });
  const db = await PGlite.create(draft);
  await db.close();
  await rename(draft, dir);
}
