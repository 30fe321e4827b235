import { filterArchive, Intake } from "../../wasm/workspace/workspace.js";
import type * as Wire from "../generated/wire.ts";
import { ConfigurationError } from "./errors.ts";
import type { RequestOptions } from "./options.ts";
import type { Call, Transport } from "./transport.ts";

export type Bytes = Uint8Array | ArrayBuffer | Blob;

/** Text has `content`; a binary file has `bytes`. */
export type FileInput = Wire.EntryInput & { bytes?: Bytes };

export interface ImportOptions extends Omit<Wire.ImportInput, "source"> {
  source:
    | { type: "files"; files: readonly FileInput[] }
    | { type: "zip"; bytes: Bytes }
    /** The files of a picked or dropped folder. Each has its path in `webkitRelativePath`. */
    | { type: "folder"; files: Iterable<File> };
}

/** Cloudflare refuses a URL of 16 KB. */
const LONGEST_QUERY = 4_000;

/** Imports a project. What the server would skip, secrets included, never leaves this device. */
export async function importProject(api: Transport, input: ImportOptions, options?: RequestOptions) {
  await api.load.workspace();
  const { source, ...rest } = input;
  const [call, skipped] = await prepare(source, rest);
  const reply = await api.json<Wire.ImportReply>("POST", "/chats/imports", { ...options, ...call });
  return { ...reply, skipped: [...skipped, ...reply.skipped] };
}

async function prepare(source: ImportOptions["source"], rest: object): Promise<[Call, Wire.Skipped[]]> {
  if (source?.type === "zip" && source.bytes) {
    const archive = await bytesOf(source.bytes);
    const [filtered = archive, skipped = []] = filterArchive(archive) ?? [];
    return [archiveCall(filtered, rest), skipped];
  }
  const intake = new Intake();
  try {
    if (source?.type === "folder") {
      for (const file of source.files) {
        const path = file.webkitRelativePath.split("/").slice(1).join("/") || file.name;
        if (!intake.skips(path)) intake.addBytes(path, await bytesOf(file), undefined, false);
      }
      const [skipped, folder] = [intake.skipped(), intake.open()];
      // The server removes one wrapper, which must not be a folder of the project.
      const archive = folder.zip("project/");
      folder.free();
      return [archiveCall(archive, rest), skipped];
    }
    // Anything else is the server's to refuse, by name.
    if (source?.type !== "files" || !Array.isArray(source.files)) return [{ body: { ...rest, source } }, []];
    const kept = source.files.filter((file: FileInput) => typeof file?.path !== "string" || !intake.skips(file.path));
    const files = await Promise.all(
      kept.map(async (file) => (file?.bytes ? { ...file, bytes: await bytesOf(file.bytes) } : file)),
    );
    return [{ body: { ...rest, source: { ...source, files } } }, intake.skipped()];
  } finally {
    intake.free();
  }
}

/** As the body itself, an archive can be twice as large as in JSON. */
function archiveCall(bytes: Uint8Array, rest: object): Call {
  if (JSON.stringify(rest).length <= LONGEST_QUERY) return { query: rest, body: bytes };
  return { body: { ...rest, source: { type: "zip", bytes } } };
}

export async function bytesOf(bytes: Bytes): Promise<Uint8Array> {
  if (bytes instanceof Uint8Array) return bytes;
  if (bytes instanceof ArrayBuffer) return new Uint8Array(bytes);
  if (bytes instanceof Blob) return new Uint8Array(await bytes.arrayBuffer());
  throw new ConfigurationError("Bytes must be a Uint8Array, an ArrayBuffer or a Blob.");
}
