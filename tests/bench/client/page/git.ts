import LightningFS from "@isomorphic-git/lightning-fs";
import { Buffer } from "buffer";
import git from "isomorphic-git";
import type { Subject, Workspace } from "./subject.ts";

Object.assign(globalThis, { Buffer });

const author = { name: "Bench", email: "bench@example.com" };

export const store: Subject["store"] = async (project) => {
  const name = crypto.randomUUID();
  const records = new Map<IDBValidKey, unknown>();
  const repository = connect(name, { db: inMemory(records) });
  const { fs } = repository;
  await git.init(repository);
  const folders = [...project.keys()].map((path) => path.slice(0, path.lastIndexOf("/")));
  for (const folder of new Set(["src", ...folders])) await fs.promises.mkdir(`/${folder}`);
  await Promise.all(Array.from(project, ([path, content]) => fs.promises.writeFile(`/${path}`, content)));
  await git.add({ ...repository, filepath: "src", force: true });

  const workspace = adapt(repository);
  await workspace.commit("Import");
  await workspace.close();
  await copyToIndexedDb(name, records);
  return async () => adapt(connect(name));
};

/** The cache spares git from parsing its index again at each call. */
const connect = (name: string, options?: LightningFS.Options) => ({
  fs: new LightningFS(name, options),
  dir: "/",
  cache: {},
});

/** lightning-fs takes a transaction for each file, so the untimed first commit is made in memory and copied over. */
function inMemory(records: Map<IDBValidKey, unknown>): LightningFS.IDB {
  return {
    loadSuperblock: () => records.get("!root") as LightningFS.SuperBlock,
    saveSuperblock: (root) => void records.set("!root", root),
    readFile: (inode) => records.get(inode) as Uint8Array,
    writeFile: (inode, bytes) => void records.set(inode, bytes),
    wipe: () => records.clear(),
    close: () => {},
  };
}

function copyToIndexedDb(name: string, records: Map<IDBValidKey, unknown>): Promise<void> {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open(name);
    request.onupgradeneeded = () => {
      const files = request.result.createObjectStore(`${name}_files`);
      for (const [key, value] of records) files.put(value, key);
    };
    request.onsuccess = () => resolve(request.result.close());
    request.onerror = () => reject(request.error);
  });
}

function adapt(repository: ReturnType<typeof connect>): Workspace {
  const files = repository.fs.promises;
  const read = (path: string) => files.readFile(`/${path}`, "utf8");
  return {
    list: () => git.listFiles(repository),
    read,
    async write(path, content) {
      await files.writeFile(`/${path}`, content);
      await git.add({ ...repository, filepath: path });
    },
    async commit(message) {
      await git.commit({ ...repository, message, author });
      // Left to itself, lightning-fs saves its directory half a second later.
      await files.flush();
    },
    async isCommitted(filepath) {
      const oid = await git.resolveRef({ ...repository, ref: "HEAD" });
      const { blob } = await git.readBlob({ ...repository, oid, filepath });
      return new TextDecoder().decode(blob) === (await read(filepath));
    },
    // lightning-fs has no close, but lets go of a database when it is pointed at another.
    close: async () => files.init("closed", { defer: true }),
  };
}
