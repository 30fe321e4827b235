// The page as a new user meets it, on the example's own scripted model.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { unzipSync, zipSync } from "fflate";
import { npmBin } from "../../scripts/paths.js";
import { unzipText } from "../smoke/app.ts";
import { checksums, utf8 } from "../support/files.ts";
import { startExample } from "./example.ts";

const { app, open } = await startExample();

test("a prompt becomes files, a second edits them, and the ZIP holds the edit", async (t) => {
  const ui = await open(t);
  await ui.page.getByRole("note").getByText("This is a scripted model").waitFor();

  await ui.send("A list for the allotment");
  await ui.showsVersion(1);
  assert.deepEqual(await ui.files.allTextContents(), ["index.html", "package.json", "src/main.js", "src/style.css"]);
  await ui.page.getByRole("navigation", { name: "Chats" }).getByText("A list for the allotment").waitFor();

  await ui.send("Water the beans first");
  await ui.showsVersion(2);
  await ui.click("index.html");
  await ui.viewer.getByText("Water the beans first").waitFor();
  const edited = unzipText(await ui.download());
  assert.match(edited["index.html"], /A list for the allotment.*Water the beans first/s);

  await ui.versions.selectOption({ index: 1 });
  await ui.viewer.getByText("Water the beans first").waitFor({ state: "detached" });
  const first = unzipText(await ui.download());
  assert.deepEqual(first, { ...edited, "index.html": edited["index.html"].replace(/ *<p class="note">.*\n/, "") });
});

test("a create-vite template imports and iterates, and its other files come back byte for byte", async (t) => {
  const args = ["shop", "--template", "react-ts", "--no-interactive", "--no-immediate"];
  execFileSync(npmBin("create-vite"), args, { cwd: app.stateDir });
  const dir = join(app.stateDir, "shop");
  const paths = readdirSync(dir, { recursive: true, encoding: "utf8" }).filter((path) =>
    statSync(join(dir, path)).isFile(),
  );
  const template = Object.fromEntries(paths.map((path) => [path, readFileSync(join(dir, path))]));

  const ui = await open(t);
  await ui.import("shop.zip", zipSync({ shop: { ...template, ".env": utf8("TOKEN=private") } }));
  await ui.showsVersion(1);
  await ui.page.getByText(/Left out of the import: .*\.env/).waitFor();
  assert.deepEqual(await ui.files.allTextContents(), paths.toSorted());

  await ui.send("Free delivery on Fridays");
  await ui.showsVersion(2);
  const page = String(template["index.html"]).replace(
    "</body>",
    '  <p class="note">Free delivery on Fridays</p>\n  </body>',
  );
  assert.deepEqual(checksums(unzipSync(await ui.download())), checksums({ ...template, "index.html": page }));
});

test("a file that is no ZIP is refused in words", async (t) => {
  const ui = await open(t);
  await ui.import("notes.zip", utf8("Not an archive"));
  assert.match(await ui.page.getByRole("alert").innerText(), /zip|archive/i);
});
