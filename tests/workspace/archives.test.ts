import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { unzipSync } from "fflate";
import { createWorkspace } from "viby-edge";
import { Random } from "../bench/projects/random.ts";
import { CLUTTER, CLUTTERED, REFUSALS, reasons, SAMPLES, WANTED } from "../support/archives.ts";
import { checksums, type Files, noise, noisyText } from "../support/files.ts";
import { fileList, filesOf } from "../support/workspaces.ts";
import { archive, executablesOf, FLAG, MODE } from "../support/zip.ts";

describe("an archive opens with no server", () => {
  for (const [name, { bytes, files, skipped = {}, executables = [] }] of Object.entries(SAMPLES)) {
    it(name, async () => {
      const workspace = await createWorkspace({ zip: bytes });
      assert.deepEqual([await filesOf(workspace), reasons(workspace.skipped)], [files, skipped]);
      assert.deepEqual(executablesOf(await workspace.toZip()), executables);
    });
  }
});

describe("an archive is refused", () => {
  for (const [name, zip, message] of REFUSALS) {
    it(name, () => assert.rejects(async () => createWorkspace({ zip }), { name: "ConfigurationError", message }));
  }
});

it("filters a list of files as an import does", async () => {
  const workspace = await createWorkspace({ files: fileList(CLUTTERED) });
  assert.deepEqual([await filesOf(workspace), reasons(workspace.skipped)], [WANTED, CLUTTER]);
});

function randomProject(random: Random): Files {
  const word = () =>
    random.pick(["src", "a b", "café", "cafe\u0301s", "日本語", "😀", ".hidden", "[id]", "%20", "__proto__"]);
  const content = (seed: string, size: number) =>
    random.pick([
      noise(seed, size),
      noisyText(seed, size),
      "é\r\n".repeat(size),
      `\uFEFF${seed}`,
      new Uint8Array(size),
    ]);
  const paths = Array.from({ length: random.below(12) }, (_, index) => {
    const folders = Array.from({ length: random.below(4) }, word);
    return [...folders, `${word()}${index}${random.pick(["", ".ts", ".png", ".svg"])}`].join("/");
  });
  // A file at the root keeps a lone folder from being taken for a wrapper.
  return Object.fromEntries(
    ["README", ...paths].map((path) => [path, content(path, random.pick([0, 1, 300, 70_000]))]),
  );
}

it("gives back every byte and run bit of random archives, twice over", async () => {
  const random = new Random(1);
  for (let round = 1; round <= 100; round++) {
    const files = randomProject(random);
    const executables = Object.keys(files).filter(() => random.below(4) === 0);
    const [wrapper, flags] = [random.pick(["", "shop-main/"]), random.pick([0, FLAG.utf8])];
    const entries = Object.entries(files).map(([path, content]) => {
      return { name: wrapper + path, content, flags, mode: executables.includes(path) ? MODE.executable : MODE.file };
    });
    let zip = archive(entries, { dataDescriptors: random.below(2) === 0, zip64: random.below(2) === 0 });

    for (const pass of ["theirs", "our own"]) {
      const workspace = await createWorkspace({ zip });
      zip = await workspace.toZip();
      await workspace.close();
      const got = [checksums(unzipSync(zip)), executablesOf(zip).sort()];
      assert.deepEqual(got, [checksums(files), executables.sort()], `Round ${round}, from an archive of ${pass}`);
    }
  }
});
