import * as viby from "viby-edge";
import type { Project } from "../../projects/project.ts";
import type { Archiver, Searchable, Subject } from "./subject.ts";

const filesOf = (project: Project) => Array.from(project, ([path, content]) => ({ path, content }));

export const createWorkspace = async (project: Project) =>
  adapt(await viby.createWorkspace({ files: filesOf(project) }));

export const createArchiver: Subject["createArchiver"] = createWorkspace;

export const readZip: Subject["readZip"] = async (zip) => adapt(await viby.createWorkspace({ zip }));

export const stream: Subject["stream"] = (fetch) => viby.createVibyWebClient({ fetch }).generations.stream("g");

export const store: Subject["store"] = async (project, { url, token }) => {
  const options = { baseUrl: url, headers: { authorization: `Bearer ${token}` } };
  const client = viby.createVibyWebClient(options);
  const { chat } = await client.chats.import({ source: { type: "files", files: filesOf(project) } });
  const { scope } = await client.capabilities();
  await (await client.workspaces.open(chat.id)).close();
  // A new client each time, so that nothing is carried over in memory. Like git, it asks no server for news.
  const offline = { ...options, scope, fetch: () => Promise.reject(new TypeError("The benchmark is offline.")) };
  return async () => adapt(await viby.createVibyWebClient(offline).workspaces.open(chat.id));
};

function adapt(workspace: Awaited<ReturnType<typeof viby.createWorkspace>>): Searchable & Archiver {
  const { tools } = workspace;
  return {
    list: async () => (await tools.listFiles()).map(({ path }) => path),
    read: async (path) => (await tools.readFile({ path })).content,
    write: (path, content) => tools.writeFile({ path, content }),
    search: (query) => tools.search({ query, caseSensitive: false }),
    commit: (summary) => workspace.commit({ summary }),
    isCommitted: async () => workspace.changes().length === 0,
    toZip: () => workspace.toZip(),
    close: () => workspace.close(),
  };
}
