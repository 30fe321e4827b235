// Each protocol through the real Worker. No vendor is called: aimock answers from the fixtures below.
import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import type { Json } from "../support/contract.ts";
import { startStack } from "../support/stack.ts";
import { type Definition, violations } from "./definitions.ts";
import { API_KEY, startMock } from "./mock.ts";

const PAGE = '<h1 class="café">Shop 🦀</h1>\n';
const THOUGHT = "A private thought";

interface Vendor {
  provider: string;
  model: string;
  body?: object;
  /** Absent where the server's dialect goes beyond what OpenAI defines. */
  definition?: Definition;
  /** Only in a request that hands the first step's reasoning back. Absent for a model that does not reason. */
  replayed?: string;
}

const vendors: Vendor[] = [
  {
    provider: "anthropic",
    model: "claude-sonnet-4-5",
    // With this, the mock refuses a follow-up that does not open with the signed thinking.
    body: { thinking: { type: "enabled", budget_tokens: 1024 } },
    definition: "messages",
    replayed: `"thinking":"${THOUGHT}","signature":"a-signature"`,
  },
  { provider: "openai", model: "gpt-5", definition: "responses", replayed: '"encrypted_content":"' },
  { provider: "openai-compatible", model: "gpt-4.1", definition: "completions" },
  { provider: "openai-compatible", model: "deepseek-reasoner", replayed: `"reasoning_content":"${THOUGHT}"` },
];

const { mock, url, bodies } = await startMock();
const stack = await startStack({
  options: {
    models: Object.fromEntries(
      vendors.map(({ provider, model, body }, at) => [`m${at}`, { id: `${provider}/${model}`, body }]),
    ),
  },
  vars: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: API_KEY, OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: API_KEY },
});

for (const [at, { provider, model, definition, replayed }] of vendors.entries()) {
  describe(`${provider}/${model}`, () => {
    const usage = { prompt_tokens: 100, completion_tokens: 10, input_tokens: 100, output_tokens: 10 };
    const toolCalls = [
      { name: "workspace_write_file", arguments: JSON.stringify({ path: "index.html", content: PAGE }) },
      { name: "workspace_read_file", arguments: JSON.stringify({ path: "missing.txt" }) },
    ];
    const thinking = replayed ? { reasoning: THOUGHT, reasoningSignature: "a-signature" } : {};
    mock.on(
      { model, userMessage: "Build a shop", hasToolResult: false },
      { content: "On it.", toolCalls, usage, ...thinking },
    );
    mock.on({ model, hasToolResult: true }, { content: "Built the shop.", usage });
    mock.on({ model, userMessage: "Is it done?" }, { content: "Yes." });
    mock.on({ model, userMessage: "Be refused" }, { status: 400, error: { message: `No use for ${API_KEY}` } });

    let user: Awaited<ReturnType<typeof stack.user>>;
    let run: Json;
    const start = async (path: string, prompt: string) =>
      (await user.post(path, { prompt, model: `m${at}` })).generation;

    before(async () => {
      user = await stack.user();
      run = await user.finish(await start("/chats", "Build a shop"));
      await user.finish(await start(`/chats/${run.generation.chatId}/messages`, "Is it done?"));
    });

    it("writes a file and finishes", async () => {
      assert.deepEqual(await user.files(run.version), { "index.html": PAGE });
      const deltas = run.events.filter((event: Json) => event.type === "output.delta");
      assert.equal(deltas.map((event: Json) => event.data.delta).join(""), "On it.Built the shop.");
      assert.deepEqual([run.generation.inputTokens, run.generation.outputTokens], [200, 20]);
    });

    if (replayed) {
      it("hands reasoning back to the model and to nobody else", () => {
        assert.ok(bodies(model)[1]?.includes(replayed), bodies(model)[1]);
        assert.doesNotMatch(JSON.stringify(run), /A private|a-signature/);
      });
    }

    if (definition) {
      it("sends only what the vendor's SDK defines", async () => {
        assert.equal(bodies(model).length, 3);
        assert.equal(await violations(definition, bodies(model)), "");
      });

      it("would be caught sending an unknown field", async () => {
        const body = JSON.parse(bodies(model)[1] ?? "");
        (body.messages ?? body.input).at(-1).invented = true;
        assert.match(await violations(definition, [JSON.stringify(body)]), /invented/);
      });
    }

    it("fails with the vendor's message, less the key", async () => {
      const { generation } = await user.finish(await start("/chats", "Be refused"), "failed");
      assert.match(generation.error, /400: No use for \[redacted\]/);
    });
  });
}
