import { assertSameFiles, distinctText, type Project } from "../../projects/project.ts";
import * as fflate from "./fflate.ts";
import {
  check,
  checkAndClose,
  type Input,
  perSize,
  projectOf,
  readAll,
  sample,
  time,
  type Workload,
} from "./sampling.ts";
import { events, largeEvent } from "./streams.ts";
import type { Workspace } from "./subject.ts";

/** Made of common letters and parts of words that the project does have, so that they are not easy to rule out. */
const ABSENT = ["useShoppingCart", "deprecated handler", "setInterval(", "createContext"];

/** A project as it should be after the edits that it has handed out. */
class Edited {
  readonly project: Map<string, string>;
  readonly #paths: string[];
  #count = 0;

  constructor(project: Project) {
    this.project = new Map(project);
    this.#paths = [...project.keys()];
  }

  next(): [path: string, content: string] {
    const path = this.#paths[this.#count++ % this.#paths.length] ?? "";
    const content = distinctText(this.project.get(path) ?? "");
    // Reading a character flattens the string, which the subject would otherwise pay for.
    content.charCodeAt(0);
    this.project.set(path, content);
    return [path, content];
  }
}

/** Samples one edit after another, each timed in its own way. */
function editing(timeEdit: (workspace: Workspace, path: string, content: string) => Promise<number>): Workload {
  return async (input) => {
    const edited = new Edited(projectOf(input));
    const workspace = await input.subject.createWorkspace(projectOf(input));
    const samples = await sample(() => timeEdit(workspace, ...edited.next()));
    await checkAndClose(workspace, edited.project);
    // An edit can be as short as the clock's step, which only a mean sees through.
    return [samples.reduce((sum, ms) => sum + ms) / samples.length];
  };
}

const write = editing(async (workspace, path, content) => (await time(() => workspace.write(path, content)))[0]);

const commit = editing(async (workspace, path, content) => {
  await workspace.write(path, content);
  check(!(await workspace.isCommitted(path)), `${path} counts as committed before its commit`);
  const [ms] = await time(() => workspace.commit("Edit"));
  check(await workspace.isCommitted(path), `${path} was not committed`);
  return ms;
});

const search: Workload = async (input) => {
  const workspace = await input.subject.createWorkspace(projectOf(input));
  const samples = await sample(async (index) => {
    const [ms, matches] = await time(() => workspace.search(ABSENT[index % ABSENT.length] ?? ""));
    check(matches.length === 0, "A search found what is not there");
    return ms;
  });
  const last = (await workspace.list()).at(-1) ?? "";
  await workspace.write(last, ABSENT.join("\n").toUpperCase());
  const found = await workspace.search(ABSENT[0] ?? "");
  check(found.length === 1 && found[0]?.path === last, "A search missed a match in another case");
  await workspace.close();
  return samples;
};

const archiveOf = perSize(async (input) => (await fflate.createArchiver(projectOf(input))).toZip());

const zipRead: Workload = async (input) => {
  const archive = await archiveOf(input);
  const [ms, files] = await time(() => input.subject.readZip(archive));
  await checkAndClose(files, projectOf(input));
  return [ms];
};

async function zipWrite(input: Input): Promise<{ ms: number; kb: number }> {
  const archiver = await input.subject.createArchiver(projectOf(input));
  const [ms, archive] = await time(() => archiver.toZip());
  await archiver.close();
  await checkAndClose(await fflate.readZip(archive), projectOf(input));
  return { ms, kb: archive.length / 1000 };
}

const storedOf = perSize(async (input) => ({
  open: await input.subject.store(projectOf(input), input.api),
  edited: new Edited(projectOf(input)),
}));

const durableCommit: Workload = async (input) => {
  const { open, edited } = await storedOf(input);
  const workspace = await open();
  // A subject may put off the work of opening until its first call.
  await workspace.list();
  const edits: [string, string][] = [];
  const samples = await sample(async () => {
    const edit = edited.next();
    edits.push(edit);
    return (await time(() => workspace.write(...edit).then(() => workspace.commit("Edit"))))[0];
  });
  await workspace.close();

  const reopened = await open();
  for (const [path] of edits) {
    const isKept = (await reopened.read(path)) === edited.project.get(path) && (await reopened.isCommitted(path));
    check(isKept, `The commit of ${path} was lost`);
  }
  await reopened.close();
  return samples;
};

const reopen: Workload = async (input) => {
  const { open, edited } = await storedOf(input);
  const [path = "", wanted] = edited.project.entries().next().value ?? [];
  const [openMs, workspace] = await time(open);
  const [readMs, [paths, content]] = await time(() => Promise.all([workspace.list(), workspace.read(path)]));
  check(paths.length === edited.project.size && content === wanted, "The project did not reopen as it was left");
  await workspace.close();
  return [openMs + readMs];
};

const reopenAll: Workload = async (input) => {
  const { open, edited } = await storedOf(input);
  const [openMs, workspace] = await time(open);
  const [readMs, files] = await time(() => readAll(workspace));
  assertSameFiles(files, edited.project);
  await workspace.close();
  return [openMs + readMs];
};

export const workloads = {
  events,
  "large-event": largeEvent,
  write,
  search,
  commit,
  "zip-read": zipRead,
  "zip-write": async (input) => [(await zipWrite(input)).ms],
  "zip-size": async (input) => [(await zipWrite(input)).kb],
  "durable-commit": durableCommit,
  reopen,
  "reopen-all": reopenAll,
} satisfies Record<string, Workload>;

export type WorkloadName = keyof typeof workloads;
