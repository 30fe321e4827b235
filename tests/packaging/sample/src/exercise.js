import { createVibyWebClient, createWorkspace } from "viby-edge";

/** Starts three calls before the wasm has loaded, and then uses what each of them made. */
export async function exercise(baseUrl) {
  const path = "notes.txt";
  const [health, ...workspaces] = await Promise.all([
    createVibyWebClient({ baseUrl }).health(),
    createWorkspace({ files: [{ path, content: "first, new" }] }),
    createWorkspace({ files: [{ path, content: "second, new" }] }),
  ]);
  const contents = [];
  for (const workspace of workspaces) {
    await workspace.tools.editFile({ path, oldText: "new", newText: "edited" });
    const copy = await createWorkspace({ zip: await workspace.toZip() });
    contents.push((await copy.tools.readFile({ path })).content);
  }
  return { health, contents };
}
