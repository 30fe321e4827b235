// What `npm start` uses when no model is set. It is a script, and understands nothing of a prompt.
// But it speaks a real provider protocol and calls the real tools, so all else runs as it would.

import { type ScriptedModel, type ScriptedRequest, type ScriptedTurn, startScriptedModel } from "viby-edge/testing";
import { starterApp } from "./starter.ts";

/** About the speed of a quick model, so that there is something to watch. */
const PACE = { chunkSize: 12, delayMs: 15 };

const PAGE = "index.html";
const END_OF_PAGE = "</body>";
const QUOTED_CHARACTERS = 120;

export function startDemoModel(): Promise<ScriptedModel> {
  return startScriptedModel({ respond: (request) => ({ ...demoTurn(request), ...PACE }) });
}

/** Writes an app into an empty project, and edits the page of any other. */
function demoTurn(request: ScriptedRequest): ScriptedTurn {
  return request.project === "The project is empty." ? build(request) : edit(request);
}

function build({ prompt, step }: ScriptedRequest): ScriptedTurn {
  // One file a step, as a model would, which gives a stop or a crash something to resume from.
  const file = Object.entries(starterApp(quote(prompt)))[step];
  if (!file) return { text: "The to-do list is ready. Download the ZIP, then run npm install and npm run dev." };
  const [path, content] = file;
  return {
    text: step === 0 ? "I am a script, so whatever you ask for, I build a to-do list with Vite." : "",
    toolCalls: [{ name: "workspace_write_file", arguments: { path, content } }],
  };
}

function edit({ prompt, step, toolResults }: ScriptedRequest): ScriptedTurn {
  if (step === 0) {
    return {
      text: "I am a script, so the one change I know is to put your words on the page. First I will read it.",
      toolCalls: [{ name: "workspace_read_file", arguments: { path: PAGE } }],
    };
  }
  if (toolResults[0]?.split(END_OF_PAGE).length !== 2) {
    return { text: `I only know how to edit an ${PAGE} with one ${END_OF_PAGE}, so I have changed nothing.` };
  }
  if (step === 1) {
    const newText = `  <p class="note">${quote(prompt)}</p>\n  ${END_OF_PAGE}`;
    return { toolCalls: [{ name: "workspace_edit_file", arguments: { path: PAGE, oldText: END_OF_PAGE, newText } }] };
  }
  if (toolResults[1]?.startsWith("Error")) return { text: `My edit was refused. ${toolResults[1]}` };
  return { text: `Your words are now a note at the end of ${PAGE}.` };
}

/** The start of a prompt, as HTML text. */
function quote(prompt: string): string {
  const start = [...prompt.replace(/\s+/g, " ")].slice(0, QUOTED_CHARACTERS).join("");
  return start.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}
