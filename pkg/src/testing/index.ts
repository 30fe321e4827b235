export type { ChatMessage, ScriptedReply, ScriptedRequest, ScriptedToolCall, ScriptedTurn } from "./script.ts";
export { type ScriptedModel, type ScriptedModelOptions, startScriptedModel } from "./scripted-model.ts";
