import type { Project } from "../../projects/project.ts";

/** What the benchmark asks of a client. A peer exports the parts that it has, and is left out of the other rows. */
export interface Subject {
  /** A project in memory. */
  createWorkspace(project: Project): Promise<Searchable>;
  /** The events of the one response that `fetch` gives. */
  stream(fetch: () => Promise<Response>): AsyncIterable<StreamedEvent>;
  readZip(archive: Uint8Array): Promise<Files>;
  /** Does, untimed, whatever comes before writing an archive. */
  createArchiver(project: Project): Promise<Archiver>;
  /** Puts a project in this browser's storage, and gives the way to open it from there with no network. */
  store(project: Project, api: Api): Promise<() => Promise<Workspace>>;
}

export interface Files {
  list(): Promise<string[]>;
  read(path: string): Promise<string>;
  close(): Promise<void>;
}

export interface Workspace extends Files {
  write(path: string, content: string): Promise<unknown>;
  /** In a stored workspace, the commit is in storage by the time that this resolves. */
  commit(summary: string): Promise<unknown>;
  isCommitted(path: string): Promise<boolean>;
}

export interface Searchable extends Workspace {
  /** Ignores case. */
  search(query: string): Promise<readonly { path: string }[]>;
}

export interface Archiver {
  toZip(): Promise<Uint8Array>;
  close(): Promise<void>;
}

export interface StreamedEvent {
  cursor: string;
  data: unknown;
}

/** A running Worker, and a user of it. */
export interface Api {
  url: string;
  token: string;
}
