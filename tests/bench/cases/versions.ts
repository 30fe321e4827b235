import { strFromU8, unzipSync } from "fflate";
import {
  assertSameFiles,
  distinctCopy,
  distinctText,
  generateProject,
  type Project,
  type ProjectSize,
} from "../projects/project.ts";
import type { Server } from "../server.ts";
import { type Case, hasDatabase, inTurn, type Round } from "./case.ts";
import { assertContents, filesUpload, StoredVersion, type Upload, zipUpload } from "./stored-version.ts";

const CALLS_PER_ROUND = 3;
/** Tables grow by whole 8 KB pages, so growth is averaged over many changes. */
const CHANGES_FOR_GROWTH = 50;
const GROWTH_ALLOWANCE_KB = 8;

interface Column extends ProjectSize {
  id: string;
  /** The target for a change with a minimal reply. A column without one has no ratio targets. */
  minimalRatio?: number;
}

const COLUMNS: Column[] = [
  { id: "versions/1mb", files: 200, bytes: 1_000_000, minimalRatio: 10 },
  { id: "versions/10mb", files: 250, bytes: 9_800_000, minimalRatio: 40 },
  { id: "growth/1k", files: 1000, bytes: 2_000_000 },
  { id: "growth/10k", files: 10_000, bytes: 20_000_000 },
];

/** The rows of the "Versions" table, and the same rows for projects of many files. */
export const versionCases = (): Case[] => COLUMNS.flatMap(columnCases);

function columnCases(column: Column): Case[] {
  const { files, bytes, minimalRatio } = column;
  const compared = minimalRatio !== undefined;
  const table = `${compared ? "Versions" : "Growth"}: ${files.toLocaleString("en")} files, ${bytes / 1e6} MB`;
  const editedBytes = bytes / files;

  const template = sharedBetweenServers(() => generateProject(column));
  const importing = (pack: (project: Project) => Upload): Case["prepare"] => {
    const upload = sharedBetweenServers(() => pack(distinctCopy(template(0))));
    return async (server) => {
      const user = await server.nextUser();
      return async (round) => [(await StoredVersion.import(server, user, upload(round))).ms];
    };
  };
  const onImport = (rounds: (base: StoredVersion, server: Server) => Round): Case["prepare"] => {
    const upload = sharedBetweenServers(() => filesUpload(distinctCopy(template(0))));
    return async (server) => {
      const { version } = await StoredVersion.import(server, await server.nextUser(), upload(0));
      return rounds(version, server);
    };
  };
  const changing = (prefer?: string) => {
    const edits = sharedBetweenServers(() => editsOf(template(0), editedBytes, CALLS_PER_ROUND));
    return onImport((base) => {
      const apply = editor(base, prefer);
      return (round) => apply(edits(round));
    });
  };
  const growthEdits = sharedBetweenServers(() => editsOf(template(0), editedBytes, CHANGES_FOR_GROWTH));

  const row = (name: string, label: string, ratio: number | undefined, prepare: Case["prepare"]) => ({
    id: `${column.id}/${name}`,
    figures: [{ label, unit: "ms" as const, target: compared && ratio ? { ratio } : undefined }],
    prepare,
  });
  const cases: Omit<Case, "table">[] = [
    row("import", "Import files", 2, importing(filesUpload)),
    row("import-zip", "Import ZIP", 2, importing(zipUpload)),
    row("fork", "Fork", 2, onImport(copying("/fork"))),
    row("restore", "Restore", 2, onImport(copying("/restore"))),
    row("download", "ZIP download", 2, onImport(downloading)),
    row("get", "Get with contents", 1, onImport(getting)),
    row("change", "One-file change", 2, changing()),
    row("change-minimal", "One-file change, minimal reply", minimalRatio, changing("return=minimal")),
    row("change-none", "One-file change, no entries in the reply", undefined, changing("entries=none")),
    {
      id: `${column.id}/postgres`,
      figures: [
        {
          label: `Postgres growth per one-file change (${editedBytes / 1000} KB)`,
          unit: "KB",
          target: { atMost: editedBytes / 1000 + GROWTH_ALLOWANCE_KB },
        },
      ],
      once: true,
      suits: hasDatabase,
      prepare: onImport((base, { database }) => async () => {
        if (!database) return [];
        const before = await database.bytes();
        await editor(base, "entries=none")(growthEdits(0));
        return [((await database.bytes()) - before) / 1000 / CHANGES_FOR_GROWTH];
      }),
    },
  ];
  return cases.map((each) => ({ ...each, table, withoutPeer: !compared }));
}

/** Makes one value a round, so that both servers are sent the very same bytes. */
function sharedBetweenServers<T>(make: () => T): (round: number) => T {
  let latest: { round: number; value: T } | undefined;
  return (round) => {
    if (latest?.round !== round) latest = { round, value: make() };
    return latest.value;
  };
}

function copying(route: "/fork" | "/restore"): (base: StoredVersion) => Round {
  return (base) => async () => {
    const reply = await base.post(route);
    assertContents(reply, base.project);
    await base.child(reply).settle();
    return [reply.ms];
  };
}

function downloading(base: StoredVersion): Round {
  return () =>
    inTurn(CALLS_PER_ROUND, async () => {
      const reply = await base.get("/download");
      const files = Object.entries(unzipSync(reply.body));
      assertSameFiles(
        files.map(([path, bytes]) => [path, strFromU8(bytes)]),
        base.project,
      );
      return reply.ms;
    });
}

function getting(base: StoredVersion): Round {
  return () =>
    inTurn(CALLS_PER_ROUND, async () => {
      const reply = await base.get();
      assertContents(reply, base.project);
      return reply.ms;
    });
}

interface Edit {
  type: "write";
  path: string;
  content: string;
}

/** Rewrites of files from all over the project, each to a new text of the same size. */
function editsOf(project: Project, bytes: number, count: number): Edit[] {
  const large = [...project].filter(([, text]) => text.length >= bytes);
  const step = Math.floor(large.length / count);
  return large
    .filter((_, index) => index % step === 0)
    .slice(0, count)
    .map(([path, text]) => ({ type: "write", path, content: distinctText(text.slice(0, bytes)) }));
}

/** Applies each edit as a version of its own on top of the last, and gives the times. */
function editor(base: StoredVersion, prefer?: string): (edits: Edit[]) => Promise<number[]> {
  let head = base;
  return async (edits) => {
    const samples: number[] = [];
    for (const edit of edits) {
      const reply = await head.post("/changes", { changes: [edit] }, prefer ? { prefer } : {});
      head = head.child(reply, new Map(head.project).set(edit.path, edit.content));
      if (!prefer) assertContents(reply, head.project);
      samples.push(reply.ms);
    }
    await head.settle();
    return samples;
  };
}
