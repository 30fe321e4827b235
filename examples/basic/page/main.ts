import { byId, draw, h, showText } from "./dom.ts";
import { OpenChat } from "./open-chat.ts";
import { ProjectView } from "./project-view.ts";
import { signIn, viby } from "./session.ts";
import { drawThread } from "./thread-view.ts";

const promptBox = byId<HTMLTextAreaElement>("prompt");
const sendButton = byId<HTMLButtonElement>("send");
const archiveInput = byId<HTMLInputElement>("archive");
const project = new ProjectView(report);

let chats: { id: string; title: string }[] = [];
let chat: OpenChat | undefined;
let isSending = false;
let frame = 0;

/** Draws once a frame, however many events arrive in it. */
function redraw(): void {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(() => {
    const titles = chats.map(({ id, title }) => ({ id, title: (id === chat?.id && chat.title) || title }));
    draw(byId("chats"), [titles, chat?.id], () =>
      titles.map(({ id, title }) => h("a", { href: `#${id}`, title, ariaCurrent: String(id === chat?.id) }, title)),
    );
    drawThread(chat);
    project.draw(chat);
    sendButton.disabled = isBusy();
    byId("offline").hidden = navigator.onLine;
  });
}

function isBusy(): boolean {
  return isSending || chat?.run?.status === "running";
}

function report(error: unknown): void {
  // Leaving a chat aborts its requests.
  if (error instanceof DOMException && error.name === "AbortError") return;
  showText(byId("error"), error instanceof Error ? error.message : String(error));
}

/** Runs something that the user asked for, and shows why if it fails. */
async function attempt(action: () => unknown): Promise<void> {
  showText(byId("error"), "");
  showText(byId("info"), "");
  try {
    await action();
  } catch (error) {
    report(error);
  }
  redraw();
}

async function listChats(): Promise<void> {
  ({ chats } = await viby.chats.list({ limit: 100 }));
  redraw();
}

/** The chat's id is kept in the address, so a reload comes back to it and picks its stream up. */
async function open(id: string): Promise<void> {
  if (id !== location.hash.slice(1)) history.pushState(null, "", id ? `#${id}` : location.pathname);
  chat?.close();
  chat = id ? new OpenChat(id, redraw) : undefined;
  project.followTheModel();
  redraw();
  await Promise.all([listChats(), chat?.sync()]);
}

async function send(prompt: string): Promise<void> {
  const target = chat;
  isSending = true;
  redraw();
  const created = await (target ? target.send(prompt) : viby.chats.create({ prompt })).finally(() => {
    isSending = false;
  });
  // Only now, so that a prompt that is refused is not lost.
  promptBox.value = "";
  if (created) return open(created.chat.id);
  project.followTheModel();
  await Promise.all([listChats(), target?.sync()]);
}

async function importArchive(archive: File): Promise<void> {
  const { chat: imported, skipped } = await viby.chats.import({
    title: archive.name.replace(/\.zip$/i, "").slice(0, 120) || undefined,
    source: { type: "zip", bytes: new Uint8Array(await archive.arrayBuffer()) },
  });
  const names = skipped.slice(0, 5).map(({ path }) => path);
  if (skipped.length > names.length) names.push(`${skipped.length - names.length} more`);
  showText(byId("info"), names.length > 0 ? `Left out of the import: ${names.join(", ")}.` : "");
  await open(imported.id);
}

async function download(): Promise<void> {
  if (!chat?.version) return;
  const response = await viby.chats.versions.download(chat.id, chat.version.id);
  const name = response.headers.get("Content-Disposition")?.match(/filename="(.+?)"/)?.[1];
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name ?? "project.zip" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

byId("composer").onsubmit = (event) => {
  event.preventDefault();
  const prompt = promptBox.value.trim();
  if (prompt && !isBusy()) attempt(() => send(prompt));
};
promptBox.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  promptBox.form?.requestSubmit();
};
archiveInput.onchange = () => {
  const archive = archiveInput.files?.[0];
  archiveInput.value = "";
  if (archive) attempt(() => importArchive(archive));
};
byId("new-chat").onclick = () => {
  attempt(() => open(""));
  promptBox.focus();
};
byId("import").onclick = () => archiveInput.click();
byId("download").onclick = () => attempt(download);
byId("stop").onclick = () => attempt(() => chat?.stop());
byId("resume").onclick = () => attempt(() => chat?.restart("resume"));
byId("retry").onclick = () => attempt(() => chat?.restart("retry"));
byId("versions").onchange = () => attempt(() => chat?.showVersion(byId<HTMLSelectElement>("versions").value));
addEventListener("hashchange", () => attempt(() => open(location.hash.slice(1))));
addEventListener("online", redraw);
addEventListener("offline", redraw);

attempt(async () => {
  const { model, scripted } = await signIn();
  byId("model").textContent = scripted ? "Scripted model" : model;
  byId("scripted").hidden = !scripted;
  await open(location.hash.slice(1));
});
