// As much of the PostgreSQL wire protocol as it takes to share one session between clients.
// https://www.postgresql.org/docs/current/protocol-message-formats.html

import type { Socket } from "node:net";

const PROTOCOL_MAJOR = 3;
const SSL_REQUEST = 80877103;
const GSS_REQUEST = 80877104;
const MAX_STARTUP_BYTES = 10_000;

/** Query, Sync and Flush: the messages after which a client waits for a reply. */
const ENDS_BATCH = new Set("QSH");
const TERMINATE = "X";
const READY_AND_IDLE = message("Z", "I");

/** Ends whatever a departed client left open. Sync comes first, as an error mutes all else until then. */
export const ROLL_BACK = Buffer.concat([message("S", ""), message("Q", "rollback\0")]);

/** Whether a reply leaves the session outside any transaction, with nothing pending. */
export function endsIdle(reply: Buffer): boolean {
  return reply.subarray(-READY_AND_IDLE.length).equals(READY_AND_IDLE);
}

/** Yields a client's startup packet, then each run of messages that it expects a reply to. */
export async function* batchesFrom(socket: Socket): AsyncGenerator<Buffer> {
  const read = exactReader(socket);

  for (;;) {
    const head = await read(8);
    const length = head.readUInt32BE(0);
    const code = head.readUInt32BE(4);
    if (code === SSL_REQUEST || code === GSS_REQUEST) {
      socket.write("N");
      continue;
    }
    if (code >>> 16 !== PROTOCOL_MAJOR || length > MAX_STARTUP_BYTES) return;
    yield Buffer.concat([head, await read(length - 8)]);
    break;
  }

  const batch: Buffer[] = [];
  for (;;) {
    const head = await read(5);
    const type = head.toString("latin1", 0, 1);
    if (type === TERMINATE) return;
    batch.push(head, await read(head.readUInt32BE(1) - 4));
    if (ENDS_BATCH.has(type)) yield Buffer.concat(batch.splice(0));
  }
}

/** Returns a function that reads exactly so many bytes, and throws once the client has gone. */
function exactReader(socket: Socket): (count: number) => Promise<Buffer> {
  const incoming: AsyncIterator<Buffer> = socket[Symbol.asyncIterator]();
  let pending: Buffer = Buffer.alloc(0);

  return async (count) => {
    if (count < 0) throw new Error("The client sent an impossible length.");
    const chunks = [pending];
    for (let held = pending.length; held < count; ) {
      const { done, value } = await incoming.next();
      if (done) throw new Error("The client closed the connection.");
      chunks.push(value);
      held += value.length;
    }
    const bytes = chunks.length > 1 ? Buffer.concat(chunks) : pending;
    pending = bytes.subarray(count);
    return bytes.subarray(0, count);
  };
}

function message(type: string, body: string): Buffer {
  const bytes = Buffer.from(`${type}\0\0\0\0${body}`);
  bytes.writeUInt32BE(bytes.length - 1, 1);
  return bytes;
}
