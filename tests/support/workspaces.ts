import type { createWorkspace } from "viby-edge";
import type { Files } from "./files.ts";
import type { User } from "./user.ts";

export type Workspace = Awaited<ReturnType<typeof createWorkspace>>;

/** Files as the client takes them. */
export function fileList(files: Files) {
  return Object.entries(files).map(([path, content]) =>
    typeof content === "string" ? { path, content } : { path, bytes: content },
  );
}

/** A workspace's files as they are now. */
export async function filesOf(workspace: Workspace): Promise<Files> {
  const files: Files = {};
  for (const { type, path } of await workspace.tools.listFiles()) {
    files[path] =
      type === "text" ? (await workspace.tools.readFile({ path })).content : await workspace.readBytes(path);
  }
  return files;
}

export async function writeFiles(workspace: Workspace, files: Files): Promise<void> {
  for (const file of fileList(files)) await workspace.tools.writeFile(file);
}

/** Writes files and queues them as a commit. */
export async function commitFiles(workspace: Workspace, files: Files, summary?: string): Promise<void> {
  await writeFiles(workspace, files);
  await workspace.commit({ summary });
}

/** What becomes of a request. A reply that is lost has been acted on by the server. */
export type Fate = "delivered" | "dropped" | "reply lost";

/** A client of the real Worker, on a stand-in network that decides each request's fate. It does not retry. */
export function device(user: User) {
  const network: { fate: (url: string) => Fate | Promise<Fate> } = { fate: () => "delivered" };
  async function unreliable(url: string, init: RequestInit): Promise<Response> {
    const fate = await network.fate(url);
    if (fate === "delivered") return fetch(url, init);
    if (fate === "reply lost") await (await fetch(url, init)).arrayBuffer();
    throw new TypeError("fetch failed");
  }
  return { network, client: user.client({ fetch: unreliable, retries: 0, scope: user.scope }) };
}
