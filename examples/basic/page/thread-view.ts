import type { Message, TracePart } from "viby-edge";
import { byId, draw, h, keepingEndInView } from "./dom.ts";
import type { OpenChat } from "./open-chat.ts";
import type { Activity } from "./run.ts";

const EDIT_VERBS = { create: "Created", update: "Edited", delete: "Deleted" };

/** Draws the conversation, and the controls of its generation. */
export function drawThread(chat: OpenChat | undefined): void {
  const { messages = [], run } = chat ?? {};
  byId("title").textContent = chat ? chat.title : "New chat";
  byId("welcome").hidden = chat !== undefined;

  keepingEndInView(byId("thread"), () => {
    draw(byId("history"), [chat?.id, messages.length], () => messages.map(messageView));
    draw(byId("live"), [run?.id, run?.cursor], () => {
      const problem = run?.problem ? [h("p", { className: "step failure" }, run.problem)] : [];
      return run ? [h("article", { className: "assistant" }, ...run.activities.flatMap(activityView), ...problem)] : [];
    });
  });

  const canRestart = run?.status === "failed" || run?.status === "cancelled";
  byId("resume").hidden = !canRestart;
  byId("retry").hidden = !canRestart;
  byId("stop").hidden = run?.status !== "running";
  const status = run ? { running: "Working…", succeeded: "", failed: "Failed", cancelled: "Stopped" }[run.status] : "";
  draw(byId("status"), status, () => [status]);
}

function messageView({ role, parts }: Message): HTMLElement {
  return h("article", { className: role }, ...parts.flatMap(partView));
}

function activityView({ type, path, text, part, error }: Activity): HTMLElement[] {
  if (error) return [step("Refused", error, "failure")];
  if (part) return partView(part);
  if (type === "text") return [h("p", {}, text)];
  return type === "file-edit" ? [step("Writing", path ?? "a file", "writing")] : [];
}

function partView({ type, data }: TracePart): HTMLElement[] {
  switch (type) {
    case "text":
      return [h("p", {}, data.text)];
    case "file-read":
      return [step("Read", data.path)];
    case "search":
      return [step("Searched", data.query)];
    case "file-edit":
      return [
        data.operation === "move"
          ? step("Moved", `${data.from} → ${data.to}`)
          : step(EDIT_VERBS[data.operation], data.path),
      ];
    default:
      return [];
  }
}

function step(verb: string, subject: string, state = ""): HTMLElement {
  return h("p", { className: `step ${state}` }, h("span", {}, verb), " ", h("code", {}, subject));
}
