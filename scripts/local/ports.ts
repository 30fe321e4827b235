import { once } from "node:events";
import { type AddressInfo, createServer, type Server } from "node:net";

export const LOOPBACK = "127.0.0.1";

/** Listens on loopback and returns the port. Port 0 lets the system choose. */
export async function listen(server: Server, port = 0): Promise<number> {
  await once(server.listen(port, LOOPBACK), "listening");
  return (server.address() as AddressInfo).port;
}

/** A loopback port that nothing listens on. Given a port, it returns that one or throws. */
export async function freePort(wanted?: number): Promise<number> {
  // Below the range that the system hands out, so that no `listen(0)` can take it before it is used.
  if (wanted === undefined) return freePort(12_000 + Math.floor(Math.random() * 20_000)).catch(() => freePort());
  const server = createServer((socket) => socket.destroy());
  const port = await listen(server, wanted);
  await once(server.close(), "close");
  return port;
}
