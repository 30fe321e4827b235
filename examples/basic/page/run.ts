import type { GenerationEvent, TracePart } from "viby-edge";

/** A piece of the assistant's turn, from its first streamed character on. */
export interface Activity {
  id: string;
  type: TracePart["type"];
  path?: string;
  /** What has streamed so far: prose, or the text of a file. */
  text: string;
  /** The finished part. */
  part?: TracePart;
  /** Why the tool call was refused. */
  error?: string;
}

/** A generation as its events tell it. Replaying them from the start gives the same state. */
export class Run {
  readonly id: string;
  status: "running" | "succeeded" | "failed" | "cancelled" = "running";
  /** Why it has failed, or is waiting. */
  problem = "";
  activities: Activity[] = [];
  cursor = "0";

  constructor(id: string) {
    this.id = id;
  }

  apply(event: GenerationEvent): void {
    this.cursor = event.cursor;
    switch (event.type) {
      case "attempt.queued":
        if (event.data.reason === "retry") this.activities = [];
        this.#enter("running");
        break;
      case "attempt.retrying":
        this.#enter("running", `${event.data.error} Trying again in ${Math.ceil(event.data.delayMs / 1000)} s.`);
        break;
      case "part.started":
        this.problem = "";
        this.activities.push({ id: event.data.partId, type: event.data.type, path: event.data.path, text: "" });
        break;
      case "output.delta":
        this.#append(({ type }) => type === "text", event.data.delta);
        break;
      case "part.delta":
        this.#append(({ id }) => id === event.data.partId, event.data.delta);
        break;
      case "part.completed":
        this.#update(event.data.part.id, { part: event.data.part });
        break;
      case "part.failed":
        // A step that was cut short is streamed again under new ids, so it leaves no trace.
        if (event.data.error.code === "tool_failed")
          this.#update(event.data.partId, { error: event.data.error.message });
        else this.activities = this.activities.filter(({ id }) => id !== event.data.partId);
        break;
      case "generation.succeeded":
        this.#enter("succeeded");
        break;
      case "generation.failed":
        this.#enter("failed", event.data.error);
        break;
      case "generation.cancelled":
        this.#enter("cancelled");
        break;
    }
  }

  #enter(status: Run["status"], problem = ""): void {
    this.status = status;
    this.problem = problem;
  }

  #append(matches: (activity: Activity) => boolean, delta: string): void {
    const activity = this.activities.findLast(matches);
    if (activity) activity.text += delta;
  }

  #update(partId: string, fields: Partial<Activity>): void {
    Object.assign(this.activities.findLast(({ id }) => id === partId) ?? {}, fields);
  }
}
