// What the client sends for an import, seen on its way to the real Worker.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { unzipSync } from "fflate";
import { CLUTTER, CLUTTERED, ENV_MARKER, REFUSALS, reasons, SAMPLES, WANTED } from "../support/archives.ts";
import { each } from "../support/contract.ts";
import { bytesOf, type Files, LOGO } from "../support/files.ts";
import { startStack } from "../support/stack.ts";
import { fileList } from "../support/workspaces.ts";
import { executablesOf, zip } from "../support/zip.ts";

const stack = await startStack();
const user = await stack.user();

/** A client, and the body of each request that it has made. */
function watched() {
  const bodies: Uint8Array[] = [];
  async function recording(url: string, init: RequestInit) {
    bodies.push(await new Response(init.body).bytes());
    return fetch(url, init);
  }
  return { bodies, chats: user.client({ fetch: recording }).chats };
}

/** A body as text, with its archives and base64 opened. */
function unpacked(body: Uint8Array): string {
  const text = Buffer.from(body).toString();
  const encoded = [...text.matchAll(/"base64":"(.*?)"/g)].map(([, base64 = ""]) => Buffer.from(base64, "base64"));
  return [text, ...(text.startsWith("PK") ? Object.values(unzipSync(body)) : encoded).map(unpacked)].join("\n");
}

/** A stand-in for what a folder picker gives. */
function folder(files: Files): File[] {
  return Object.entries(files).map(([path, content]) => {
    const file = new File([bytesOf(content).slice()], path.replace(/.*\//, ""));
    return Object.assign(file, { webkitRelativePath: `shop/${path}` });
  });
}

const FILES = { ...CLUTTERED, "logo.png": LOGO };

for (const [name, input] of Object.entries({
  "a ZIP": { source: { type: "zip", bytes: zip(FILES) } },
  "a ZIP with metadata": { source: { type: "zip", bytes: zip(FILES) }, metadata: { team: 1 } },
  "a list": { source: { type: "files", files: fileList(FILES) } },
  "a folder": { source: { type: "folder", files: folder(FILES) } },
} as const)) {
  it(`filters ${name} before it uploads, and reports what it left out`, async () => {
    const { bodies, chats } = watched();
    const { version, skipped } = await chats.import(input);

    assert.deepEqual([await user.files(version), reasons(skipped)], [{ ...WANTED, "logo.png": LOGO }, CLUTTER]);
    const sent = bodies.map(unpacked).join("\n");
    assert.match(sent, /TOKEN=/, "The template shows that the contents were opened");
    assert.ok(!sent.includes(ENV_MARKER));
  });
}

it("keeps the locks and media types of a list that it filters", async () => {
  const files = [
    { path: ".env", content: "" },
    { path: "only/a.txt", content: "a", locked: true, mediaType: "text/csv" },
  ];
  const { chats } = user.client();
  const { chat, version } = await chats.import({ source: { type: "files", files } });

  const { entries } = await chats.versions.get(chat.id, version.id);
  assert.partialDeepStrictEqual(entries, [{ path: "only/a.txt", locked: true, mediaType: "text/csv" }]);
});

it("removes one wrapper folder, and not a second on the server", async () => {
  const nested = { "site/index.html": "<h1>Shop</h1>" };
  for (const source of [
    { type: "zip", bytes: zip({ "shop/site/index.html": "<h1>Shop</h1>", "shop/.env": "" }) },
    { type: "folder", files: folder(nested) },
  ] as const) {
    assert.deepEqual(await user.files((await user.client().chats.import({ source })).version), nested);
  }
});

it("does not read the files of a folder that it leaves out", async (t) => {
  const files = folder(FILES);
  const reads = files.flatMap((file) =>
    (["arrayBuffer", "bytes", "stream", "text"] as const).map((read) => ({ file, spy: t.mock.method(file, read) })),
  );
  await user.client().chats.import({ source: { type: "folder", files } });

  const read = new Set(
    each(
      reads.filter(({ spy }) => spy.mock.callCount() > 0),
      "file",
    ),
  );
  assert.equal(read.size, Object.keys(WANTED).length + 1);
});

describe("an archive comes through the client's filter as it would without it", () => {
  for (const [name, { bytes, files, skipped = {}, executables = [] }] of Object.entries(SAMPLES)) {
    it(name, async () => {
      const { chats } = user.client();
      const { chat, version, ...reply } = await chats.import({ source: { type: "zip", bytes } });

      assert.deepEqual([await user.files(version), reasons(reply.skipped)], [files, skipped]);
      assert.deepEqual(executablesOf(await (await chats.versions.download(chat.id, version.id)).bytes()), executables);
    });
  }
});

describe("an archive is refused", () => {
  for (const [name, bytes, message] of REFUSALS) {
    it(name, () =>
      assert.rejects(user.client().chats.import({ source: { type: "zip", bytes } }), {
        code: "configuration_error",
        message,
      }),
    );
  }
});
