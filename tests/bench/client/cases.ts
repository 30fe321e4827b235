import type { Case, Figure } from "../cases/case.ts";
import type { ProjectSize } from "../projects/project.ts";
import type { Tab } from "./browser.ts";
import { scriptKb, wasmKb } from "./bundle.ts";
import type { Subject } from "./page/subject.ts";
import type { WorkloadName } from "./page/workloads.ts";

interface Row extends Figure {
  workload: WorkloadName;
  needs: keyof Subject;
}

interface Column extends ProjectSize {
  id: string;
  /** The target for a write. A column without one is larger than a peer's workspace is expected to accept. */
  writeRatio?: number;
}

const COLUMNS: Column[] = [
  { id: "1mb", files: 200, bytes: 1_000_000, writeRatio: 20 },
  { id: "10mb", files: 250, bytes: 9_800_000, writeRatio: 50 },
  { id: "2000", files: 2000, bytes: 4_000_000 },
  { id: "10000", files: 10_000, bytes: 20_000_000 },
];

/** With thousands of files, these take the peers seconds. Earlier tables have warmed both sides up. */
const SLOW_ON_PEERS: WorkloadName[] = ["zip-write", "reopen-all"];

const DOWNLOAD_BUDGET_KB = 200;

export const clientCases = (): Case<Tab>[] => [...downloadCases(), ...streamCases(), ...COLUMNS.flatMap(projectCases)];

function downloadCases(): Case<Tab>[] {
  const size = (name: string, label: string, kb: () => Promise<number>, atMost?: number): Case<Tab> => ({
    id: `download/${name}`,
    table: "Download, gzipped",
    figures: [{ label, unit: "KB", target: atMost ? { atMost } : undefined }],
    once: true,
    withoutPeer: true,
    prepare: () => async () => [await kb()],
  });
  return [
    size("script", "JavaScript, minified", scriptKb),
    size("wasm", "WebAssembly", wasmKb),
    size("total", "Both", async () => (await scriptKb()) + (await wasmKb()), DOWNLOAD_BUDGET_KB),
  ];
}

function streamCases(): Case<Tab>[] {
  const rows: Row[] = [
    { ...timed("events", "stream", "SSE to event objects", 2), unit: "events/s" },
    timed("large-event", "stream", "One 1 MB event in 1,400-byte chunks", 20),
  ];
  return rows.map((row) => caseOf(row, "stream", "Streams", { files: 1, bytes: 1_000_000 }));
}

function projectCases({ id, writeRatio, ...size }: Column): Case<Tab>[] {
  const table = `${size.files.toLocaleString("en")} files, ${size.bytes / 1e6} MB`;
  const rows: Row[] = [
    timed("write", "createWorkspace", "Write a file", writeRatio),
    timed("search", "createWorkspace", "Search with no match, in any case", 10),
    timed("commit", "createWorkspace", "Commit", 20),
    timed("zip-read", "readZip", "Read a ZIP (fflate)", 2),
    timed("zip-write", "createArchiver", "Write a ZIP (fflate)", 2),
    { workload: "zip-size", needs: "createArchiver", label: "Size of that ZIP (fflate)", unit: "KB" },
    timed("durable-commit", "store", "Write and commit durably (isomorphic-git)", 2),
    timed("reopen", "store", "Reopen, list, read one file (isomorphic-git)", 2),
    timed("reopen-all", "store", "Reopen, list, read every file (isomorphic-git)", 2),
  ];
  return rows.map((row) => ({
    ...caseOf(row, id, table, size),
    once: row.unit === "KB" || (!writeRatio && SLOW_ON_PEERS.includes(row.workload)),
    withoutPeer: row.needs === "createWorkspace" && !writeRatio,
  }));
}

function timed(workload: WorkloadName, needs: keyof Subject, label: string, ratio: number | undefined): Row {
  return { workload, needs, label, unit: "ms", target: ratio ? { ratio } : undefined };
}

function caseOf({ workload, needs, ...figure }: Row, group: string, table: string, size: ProjectSize): Case<Tab> {
  return {
    id: `${group}/${workload}`,
    table,
    figures: [figure],
    suits: (tab) => tab.offers(needs),
    prepare: (tab) => tab.prepare(workload, size),
  };
}
