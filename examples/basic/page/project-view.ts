import { byId, draw, h, keepingEndInView } from "./dom.ts";
import { type ProjectFile, projectFiles } from "./files.ts";
import type { OpenChat } from "./open-chat.ts";

/** The versions, the file list and the viewer. */
export class ProjectView {
  readonly #onError: (error: unknown) => void;
  /** The file that the reader chose. With none, the viewer follows the model's pen. */
  #chosenPath: string | undefined;
  #shownPath: string | undefined;
  /** The stored file that the viewer shows or is loading. */
  #shownEntry: string | undefined;

  constructor(onError: (error: unknown) => void) {
    this.#onError = onError;
  }

  followTheModel(): void {
    this.#chosenPath = undefined;
  }

  draw(chat: OpenChat | undefined): void {
    const { versions = [], version, entries = [], run } = chat ?? {};
    const picker = byId<HTMLSelectElement>("versions");
    draw(picker, [chat?.id, versions.length, version?.id], () =>
      versions.length === 0
        ? [h("option", {}, "No versions yet")]
        : versions.map(({ id, number, title }) =>
            h("option", { value: id, selected: id === version?.id }, `Version ${number} · ${title}`),
          ),
    );
    // Until a run's version arrives, the files on show are not the ones that a download would hold.
    const isSettled = version && run?.status !== "running" && run?.status !== "succeeded";
    picker.disabled = !isSettled;
    byId<HTMLButtonElement>("download").disabled = !isSettled;

    const files = projectFiles(entries, run?.activities ?? []);
    const written = run?.activities.findLast(({ type }) => type === "file-edit")?.path;
    const candidates = [this.#chosenPath, written, this.#shownPath, "index.html"];
    const shown = candidates.map((path) => files.find((file) => file.path === path)).find(Boolean) ?? files[0];

    byId("no-files").hidden = files.length > 0;
    draw(byId("files"), [chat?.id, shown?.path, files.map(({ path, state }) => [path, state])], () =>
      files.map(({ path, state = "" }) => {
        const onclick = () => {
          this.#chosenPath = path;
          this.draw(chat);
        };
        return h("button", { className: state, title: path, ariaCurrent: String(path === shown?.path), onclick }, path);
      }),
    );
    this.#drawViewer(chat, shown);
  }

  #drawViewer(chat: OpenChat | undefined, file: ProjectFile | undefined): void {
    const source = byId("source");
    if (file?.path !== this.#shownPath) source.textContent = "";
    this.#shownPath = file?.path;
    byId("path").textContent = file?.path ?? "";

    const entry = file?.draft === undefined ? file?.entry : undefined;
    const key = entry && `${entry.path}:${entry.checksum}`;
    const isShown = key === this.#shownEntry;
    this.#shownEntry = key;

    if (!entry || !chat) {
      const draft = file?.draft ?? "";
      if (source.textContent !== draft) keepingEndInView(source, () => source.replaceChildren(draft));
    } else if (entry.type === "artifact") {
      source.textContent = `A binary file: ${entry.mediaType}, ${entry.size.toLocaleString()} bytes.`;
    } else if (!isShown) {
      chat.textOf(entry).then((text) => {
        if (this.#shownEntry === key) source.textContent = text;
      }, this.#onError);
    }
  }
}
