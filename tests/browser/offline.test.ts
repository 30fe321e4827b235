import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { unzipSync } from "fflate";
import { Random } from "../bench/projects/random.ts";
import { each } from "../support/contract.ts";
import { Scramble } from "../support/convergence.ts";
import { checksums, LOGO, lines, noise, sha256 } from "../support/files.ts";
import { DONE, script, writes } from "../support/scripts.ts";
import { until } from "../support/wait.ts";
import { type Editor, ENTRY, startBrowser } from "./profile.ts";

const { stack, newProfile } = await startBrowser();
const user = await stack.user();

const FILES = { "a.ts": lines(), "b.ts": "b\n", "logo.png": LOGO };

async function download({ tab, workspace }: Editor): Promise<Uint8Array> {
  const [file] = await Promise.all([
    tab.page.waitForEvent("download"),
    workspace.evaluate(async (workspace) => {
      const href = URL.createObjectURL(new Blob([(await workspace.toZip()).slice()]));
      Object.assign(document.createElement("a"), { href, download: "project.zip" }).click();
    }),
  ]);
  return readFile(await file.path());
}

test("work done offline in two tabs survives a reload, and merges with what the model did meanwhile", async (t) => {
  const { chat } = await user.import(FILES, { summary: "Imported" });
  const profile = await newProfile(t);
  let first = await profile.open(user, chat);
  await profile.context.setOffline(true);
  await assert.rejects(
    first.tab.page.evaluate(() => fetch("/api/viby/health")),
    /Failed to fetch/,
  );

  const icon = noise("icon", 300);
  await first.write("a.ts", lines({ 2: "offline" }));
  await first.workspace.evaluate(({ tools }, bytes) => tools.writeFile({ path: "icon.png", bytes }), icon);
  const hits = await first.workspace.evaluate(({ tools }) =>
    tools.search({ query: "off\\w+", regex: true, glob: "*.ts" }),
  );
  assert.deepEqual(hits, [{ path: "a.ts", line: 2, column: 1, preview: "offline" }]);
  await first.commit("On the train");
  const second = await profile.open(user, chat);
  await second.write("b.ts", "draft\n");
  await assert.rejects(first.sync(), /Failed to fetch/);

  await first.tab.page.reload();
  first = await first.tab.open(chat);
  const offline = { ...FILES, "a.ts": lines({ 2: "offline" }), "b.ts": "draft\n", "icon.png": icon };
  assert.deepEqual(checksums(unzipSync(await download(first))), checksums(offline));
  assert.equal(await first.state(), "unsynced");

  await user.generate(script(writes({ "a.ts": lines({ 8: "model" }), "c.ts": "c\n" }), DONE), chat);
  await profile.context.setOffline(false);
  await second.commit("At the station");
  const results = await Promise.all([first.sync(), second.sync()]);

  const versions = await user.versions(chat);
  const merged = { ...offline, "a.ts": lines({ 2: "offline", 8: "model" }), "c.ts": "c\n" };
  assert.deepEqual(each(versions, "summary"), ["At the station", "On the train", "Done.", "Imported"]);
  assert.deepEqual(results, Array(2).fill({ versionId: versions[0].id, conflicts: [] }));
  assert.deepEqual(await user.latestFiles(chat), merged);
  for (const editor of [first, second]) {
    assert.deepEqual(checksums(unzipSync(await download(editor))), checksums(merged));
    assert.equal(await editor.state(), "saved");
  }
});

test("a conflict with the server outlasts its tab, and can be answered offline", async (t) => {
  const { chat, version } = await user.import(FILES);
  const profile = await newProfile(t);
  const before = await profile.open(user, chat);
  await before.write("b.ts", "ours\n");
  await before.commit("Ours");
  await user.write(version, { "b.ts": "theirs\n" });
  const { conflicts } = await before.sync();
  await before.tab.page.close();

  await profile.context.setOffline(true);
  const after = await profile.open(user, chat);
  assert.deepEqual([await after.state(), await after.conflicts()], ["conflict", conflicts]);
  await after.resolve("b.ts", { content: "both\n" });
  await profile.context.setOffline(false);
  await after.sync();
  assert.equal((await user.latestFiles(chat))["b.ts"], "both\n");
});

test("a commit whose tab closed before the reply came is not made twice", async (t) => {
  const { chat } = await user.import(FILES);
  const profile = await newProfile(t);
  const doomed = await profile.open(user, chat);
  await doomed.write("b.ts", "sent\n");
  await doomed.commit("Sent");
  await doomed.tab.page.route("**/commits", async (route) => {
    await route.fetch();
    await doomed.tab.page.close();
  });
  await assert.rejects(doomed.sync(), /closed/);
  await user.write((await user.versions(chat))[0], { "b.ts": "changed since\n" });

  const editor = await profile.open(user, chat);
  assert.deepEqual((await editor.sync()).conflicts, []);
  assert.deepEqual([await editor.read("b.ts"), (await user.versions(chat)).length], ["changed since\n", 3]);
});

test("a chat with no version yet opens again offline", async (t) => {
  const [chat, profile] = [await user.createChat(), await newProfile(t)];
  await profile.open(user, chat);
  await profile.context.setOffline(true);
  assert.equal(await (await profile.open(user, chat)).state(), "saved");
});

for (let seed = 1; seed <= 3; seed++) {
  test(`two tabs and another browser converge on a bad network, from seed ${seed}`, async (t) => {
    const scramble = new Scramble(new Random(seed));
    const { chat } = await user.import(scramble.files);
    const [shared, apart] = [await newProfile(t), await newProfile(t)];
    for (const { context } of [shared, apart]) {
      await context.route("/api/**", async (route) => {
        const fate = scramble.fate();
        if (fate === "reply lost") await route.fetch();
        await (fate === "delivered" ? route.continue() : route.abort());
      });
    }
    await scramble.run([await shared.open(user, chat), await shared.open(user, chat), await apart.open(user, chat)]);

    assert.deepEqual(await user.latestFiles(chat), scramble.files);
    const summaries = each(await user.versions(chat), "summary");
    assert.deepEqual(summaries, [...new Set(summaries)]);
  });
}

test("a tab follows the chat's feed", async (t) => {
  const { chat, version } = await user.import(FILES);
  const editor = await (await newProfile(t)).open(user, chat);
  const heard = await editor.listen();
  const feed = await (await editor.tab.client()).evaluateHandle(({ chats }, id) => chats.feed(id), chat.id);
  const next = () => feed.evaluate(async (feed) => (await feed.next()).value?.type);
  assert.equal(await next(), "feed.opened");

  await user.write(version, { "b.ts": "news\n" });
  assert.equal(await next(), "version.created");
  await editor.sync();
  assert.deepEqual([await heard(), await editor.read("b.ts")], [["b.ts"], "news\n"]);
});

test("opening another version fetches only the contents that are not cached", async (t) => {
  const { chat, version } = await user.import(FILES);
  await user.write(version, { "b.ts": "newer\n" });
  const profile = await newProfile(t);
  const { tab } = await profile.open(user, chat);
  await tab.page.reload();
  profile.requests.length = 0;
  const old = await tab.open(chat, version.id);

  const forBlobs = profile.requests.filter((request) => request.url().endsWith("/blobs"));
  assert.deepEqual(
    forBlobs.flatMap((request) => request.postDataJSON().checksums),
    [sha256(FILES["b.ts"])],
  );
  for (const request of profile.requests)
    assert.doesNotMatch((await (await request.response())?.text()) ?? "", /line 1/);
  assert.deepEqual(checksums(unzipSync(await download(old))), checksums(FILES));
});

test("a web worker edits, commits and syncs, and the page sees it", async (t) => {
  const { chat } = await user.import(FILES);
  const profile = await newProfile(t);
  const editor = await profile.open(user, chat);
  const heard = await editor.listen();

  const body = `import { createVibyWebClient, createWorkspace } from "${ENTRY}";
    const client = createVibyWebClient(${JSON.stringify({ headers: user.headers })});
    const workspace = await client.workspaces.open("${chat.id}");
    const copy = await createWorkspace({ zip: await workspace.toZip() });
    const { content } = await copy.tools.readFile({ path: "b.ts" });
    await workspace.tools.writeFile({ path: "b.ts", content: content + "from a worker" });
    await workspace.commit();
    postMessage(await workspace.sync());`;
  await profile.context.route("/worker.js", (route) => route.fulfill({ contentType: "text/javascript", body }));
  const result = await editor.tab.page.evaluate(
    () =>
      new Promise((resolve, reject) => {
        const worker = new Worker("/worker.js", { type: "module" });
        worker.onmessage = ({ data }) => resolve(data);
        worker.onerror = ({ message }) => reject(new Error(message));
      }),
  );

  assert.deepEqual(result, { versionId: (await user.versions(chat))[0].id, conflicts: [] });
  await until("the page hears of the edit", async () => (await heard()).includes("b.ts"));
  assert.deepEqual(
    [await editor.read("b.ts"), (await user.latestFiles(chat))["b.ts"]],
    Array(2).fill("b\nfrom a worker"),
  );
});
