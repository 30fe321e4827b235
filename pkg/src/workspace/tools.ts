import { ConfigurationError } from "../client/errors.ts";
import type { ChangeInput } from "../client/versions.ts";
import { TOOLS } from "../generated/tools.ts";
import type { Session } from "./session.ts";
import type {
  EditInput,
  SearchHit,
  SearchInput,
  Selection,
  ToolDefinition,
  WorkspaceEntry,
  WriteInput,
} from "./types.ts";

export type WorkspaceTools = ReturnType<typeof workspaceTools>;

export function workspaceTools(session: Session) {
  return Object.freeze({
    listFiles: async (selection: Selection = {}): Promise<WorkspaceEntry[]> =>
      session.handle.list(JSON.stringify(selection)),

    readFile: async ({ path }: { path: string }): Promise<WorkspaceEntry & { content: string }> =>
      session.handle.readText(text("path", path)),

    search: async (input: SearchInput): Promise<SearchHit[]> => session.handle.search(JSON.stringify(input)),

    writeFile: (input: WriteInput): Promise<ChangeInput> =>
      session.change((handle) => {
        const path = text("path", input.path);
        if ("bytes" in input && input.bytes instanceof Uint8Array) {
          handle.writeBytes(path, input.bytes, input.mediaType);
          return { ...input, type: "write-artifact" };
        }
        const content = text("content", "content" in input && input.content);
        handle.writeText(path, content, input.mediaType);
        return { ...input, type: "write", content };
      }),

    /** Replaces quoted text, despite differences in line endings and indentation. More than one match is refused. */
    editFile: ({ path, oldText, newText, replaceAll = false }: EditInput): Promise<ChangeInput> =>
      session.change((handle) => {
        const content = handle.replace(
          text("path", path),
          text("oldText", oldText),
          text("newText", newText),
          replaceAll,
        );
        return { type: "write", path, content };
      }),

    moveFile: ({ from, to }: { from: string; to: string }): Promise<ChangeInput> =>
      session.change((handle) => {
        handle.relocate(text("from", from), text("to", to));
        return { type: "move", from, to };
      }),

    deleteFile: ({ path }: { path: string }): Promise<ChangeInput> =>
      session.change((handle) => {
        handle.delete(text("path", path));
        return { type: "delete", path };
      }),
  });
}

export function toolDefinitions(session: Session): ToolDefinition[] {
  return structuredClone(TOOLS).map((tool) => ({
    ...tool,
    execute: (input = {}) =>
      session.change((handle) => handle.runTool(tool.name, typeof input === "string" ? input : JSON.stringify(input))),
  }));
}

/** The wasm's glue would read anything else as if it were a string. */
export function text(name: string, value: unknown): string {
  if (typeof value !== "string") throw new ConfigurationError(`${name} must be a string.`);
  return value;
}
