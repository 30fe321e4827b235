// Archives written field by field, to get the habits of real tools that a ZIP library would tidy away.
import assert from "node:assert/strict";
import { crc32, deflateRawSync } from "node:zlib";
import { bytesOf, type Files } from "./files.ts";

export interface Entry {
  /** Bytes are a name in some other encoding than UTF-8. */
  name: string | Uint8Array;
  content?: string | Uint8Array;
  /** The Unix file type and permissions. Without them, the entry was made on Windows. */
  mode?: number;
  /** General-purpose flags, besides the one for data descriptors. By default, that the name is UTF-8. */
  flags?: number;
  /** A size to state in place of the true one. */
  statedSize?: number;
}

export interface Habits {
  /** Local headers hold zeros, and the sizes follow the data. */
  dataDescriptors?: boolean;
  zip64?: boolean;
  comment?: string;
}

export const FLAG = { encrypted: 1, dataDescriptor: 8, utf8: 0x800 };
export const MODE = { file: 0o100644, executable: 0o100755, folder: 0o40755, link: 0o120777 };

const CENTRAL_HEADER = 0x02014b50;
const END_OF_DIRECTORY = 0x06054b50;
const DEFLATED = 8;
const NEW_YEAR_1980 = 0x21;
/** Stands in a field whose value is in a ZIP64 record. */
const SEE_ZIP64 = 0xffffffff;

function littleEndian(width: number, values: number[]): Buffer {
  const fields = values.map((value) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer, 0, width));
  return Buffer.concat(fields);
}
const u16 = (...values: number[]) => littleEndian(2, values);
const u32 = (...values: number[]) => littleEndian(4, values);
const u64 = (...values: number[]) => littleEndian(8, values);
const join = (...parts: Uint8Array[]) => Buffer.concat(parts);

function encode(entry: Entry, offset: number, { dataDescriptors, zip64 }: Habits) {
  const [name, content] = [bytesOf(entry.name), bytesOf(entry.content ?? "")];
  const [data, crc, size] = [deflateRawSync(content, { level: 1 }), crc32(content), entry.statedSize ?? content.length];
  const flags = (entry.flags ?? FLAG.utf8) | (dataDescriptors ? FLAG.dataDescriptor : 0);
  const method = u16(zip64 ? 45 : 20, flags, DEFLATED, 0, NEW_YEAR_1980);
  const sizes = zip64 ? u32(crc, SEE_ZIP64, SEE_ZIP64) : u32(crc, data.length, size);
  const extra = (...values: number[]) => (zip64 ? join(u16(1, 8 * values.length), u64(...values)) : join());
  const [localExtra, centralExtra] = [extra(size, data.length), extra(size, data.length, offset)];

  const header = join(u32(0x04034b50), method, dataDescriptors ? u32(0, 0, 0) : sizes);
  const descriptor = dataDescriptors ? join(u32(0x08074b50, crc), (zip64 ? u64 : u32)(data.length, size)) : join();
  return {
    local: join(header, u16(name.length, localExtra.length), name, localExtra, data, descriptor),
    central: join(
      join(u32(CENTRAL_HEADER), u16(entry.mode ? 0x032d : 0x002d), method, sizes),
      join(u16(name.length, centralExtra.length, 0, 0, 0), u16(0, entry.mode ?? 0), u32(zip64 ? SEE_ZIP64 : offset)),
      join(name, centralExtra),
    ),
  };
}

export function archive(entries: Entry[], habits: Habits = {}): Uint8Array {
  let start = 0;
  const records = entries.map((entry) => {
    const record = encode(entry, start, habits);
    start += record.local.length;
    return record;
  });
  const directory = join(...records.map(({ central }) => central));
  const [count, size, comment] = [entries.length, directory.length, bytesOf(habits.comment ?? "")];
  const end = habits.zip64
    ? join(
        join(u32(0x06064b50), u64(44), u16(45, 45), u32(0, 0), u64(count, count, size, start)),
        join(u32(0x07064b50, 0), u64(start + size), u32(1)),
        join(u32(END_OF_DIRECTORY), u16(0, 0, 0xffff, 0xffff), u32(SEE_ZIP64, SEE_ZIP64)),
      )
    : join(u32(END_OF_DIRECTORY), u16(0, 0, count, count), u32(size, start));
  return new Uint8Array(join(...records.map(({ local }) => local), directory, end, u16(comment.length), comment));
}

/** An entry for each file, with the same `fields`. */
export function entriesOf(files: Files, fields: Partial<Entry> = { mode: MODE.file }): Entry[] {
  return Object.entries(files).map(([name, content]) => ({ name, content, ...fields }));
}

export const zip = (files: Files) => archive(entriesOf(files));

/** The flags and mode of each entry of an archive that has no comment and is not ZIP64. */
export function directoryOf(bytes: Uint8Array): Record<string, { flags: number; mode: number }> {
  const view = Buffer.from(bytes);
  const end = view.length - 22;
  assert.equal(view.readUInt32LE(end), END_OF_DIRECTORY);
  const directory: ReturnType<typeof directoryOf> = {};
  for (let at = view.readUInt32LE(end + 16); view.readUInt32LE(at) === CENTRAL_HEADER; ) {
    const field = (offset: number) => view.readUInt16LE(at + offset);
    directory[view.toString("utf8", at + 46, at + 46 + field(28))] = { flags: field(8), mode: field(40) };
    at += 46 + field(28) + field(30) + field(32);
  }
  return directory;
}

/** The paths in an archive that have the run bit. */
export function executablesOf(bytes: Uint8Array): string[] {
  return Object.entries(directoryOf(bytes)).flatMap(([path, { mode }]) => (mode & 0o100 ? [path] : []));
}
