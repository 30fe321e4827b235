import assert from "node:assert/strict";
import { describe, type TestContext, test } from "node:test";
import { lines } from "../support/files.ts";
import { until } from "../support/wait.ts";
import { type Editor, startBrowser, type Tab } from "./profile.ts";

const { stack, newProfile } = await startBrowser();
const user = await stack.user();

const FILES = { "a.ts": lines(), "b.ts": "b\n" };

async function openChat(t: TestContext) {
  const { chat } = await user.import(FILES);
  const profile = await newProfile(t);
  return { chat, profile, open: () => profile.open(user, chat) };
}

describe("two tabs", () => {
  test("keep each other's edits, even when one closes at once", async (t) => {
    const { open } = await openChat(t);
    const [one, other] = [await open(), await open()];
    const heard = await one.listen();
    await one.write("a.ts", "from one\n");
    await other.write("b.ts", "from the other\n");
    await other.tab.page.close();
    await until("the first tab hears of it", async () => (await heard()).includes("b.ts"));
    await one.tab.page.close();

    const reopened = await open();
    assert.deepEqual([await reopened.read("a.ts"), await reopened.read("b.ts")], ["from one\n", "from the other\n"]);
  });

  test("lose nothing when both write as fast as they can", async (t) => {
    const { open } = await openChat(t);
    const editors = [await open(), await open()];
    await Promise.all(
      editors.map(async (editor, tab) => {
        for (let file = 0; file < 20; file++) await editor.write(`new/${tab}-${file}`, "text");
      }),
    );
    assert.equal(await (await open()).workspace.evaluate((workspace) => workspace.changes().length), 40);
  });

  const WRITERS: Record<string, (editor: Editor, path: string, content: string) => Promise<unknown>> = {
    person: (editor, path, content) => editor.write(path, content),
    model: ({ workspace }, path, content) =>
      workspace.evaluate(
        (workspace, input) =>
          workspace
            .toolDefinitions()
            .find(({ name }) => name === "workspace_write_file")
            ?.execute(input),
        { path, content },
      ),
  };

  for (const [writer, write] of Object.entries(WRITERS)) {
    test(`merge what a ${writer} writes from a stale read`, async (t) => {
      const { open } = await openChat(t);
      const [one, stale] = [await open(), await open()];
      const [text, heard] = [await stale.read("a.ts"), await stale.listen()];
      await one.write("a.ts", lines({ 2: "one" }));
      await until("the stale tab hears of it", async () => (await heard()).includes("a.ts"));
      await write(stale, "a.ts", text.replace("line 8", "stale"));

      assert.equal(await (await open()).read("a.ts"), lines({ 2: "one", 8: "stale" }));
    });
  }

  test("keep both texts when they edit one line, until there is an answer", async (t) => {
    const { open } = await openChat(t);
    const [first, second] = [await open(), await open()];
    await second.read("a.ts");
    await first.write("a.ts", lines({ 2: "first" }));
    await second.write("a.ts", lines({ 2: "second" }));
    await second.tab.page.close();

    const reopened = await open();
    assert.deepEqual([await reopened.state(), await reopened.read("a.ts")], ["conflict", lines({ 2: "first" })]);
    assert.partialDeepStrictEqual(await reopened.conflicts(), [
      {
        type: "lines",
        path: "a.ts",
        ours: { content: lines({ 2: "second" }) },
        theirs: { content: lines({ 2: "first" }) },
      },
    ]);
    await reopened.resolve("a.ts", { take: "ours" });
    await until("the first tab has the answer", async () => (await first.read("a.ts")) === lines({ 2: "second" }));
    assert.deepEqual(await first.conflicts(), []);
  });
});

test("the store does not grow as one file is edited again and again", async (t) => {
  const { tab, workspace } = await (await openChat(t)).open();
  async function sizeAfterEdits(from: number, to: number): Promise<number> {
    await workspace.evaluate(
      async ({ tools }, { from, to }) => {
        for (let edit = from; edit < to; edit++) await tools.writeFile({ path: "b.ts", content: `Edit ${edit}` });
      },
      { from, to },
    );
    return JSON.stringify(await tab.page.context().storageState({ indexedDB: true })).length;
  }
  const [early, late] = [await sizeAfterEdits(100, 200), await sizeAfterEdits(200, 600)];
  assert.ok(late < early * 1.5, `It grew from ${early} to ${late} bytes`);
});

describe("when IndexedDB fails", () => {
  /** Stands in for the browser's faults, in a tab that has yet to open a database. */
  function faultsOf({ page }: Tab) {
    return page.evaluateHandle(() => {
      const connections: IDBDatabase[] = [];
      const faults = {
        cannotOpen: false,
        isFull: false,
        sever: () => connections.splice(0).map((db) => db.close()).length,
      };
      const [{ open }, { put }] = [IDBFactory.prototype, IDBObjectStore.prototype];
      IDBFactory.prototype.open = function (...args) {
        if (faults.cannotOpen) throw new DOMException("The connection was lost", "UnknownError");
        const request = open.apply(this, args);
        request.addEventListener("success", () => connections.push(request.result));
        return request;
      };
      IDBObjectStore.prototype.put = function (...args) {
        const request = put.apply(this, args);
        // A full disk shows only later, as an abort.
        if (faults.isFull) request.addEventListener("success", () => this.transaction.abort());
        return request;
      };
      return faults;
    });
  }

  async function editOnce(t: TestContext) {
    const { chat, profile, open } = await openChat(t);
    const tab = await profile.newTab(user);
    const faults = await faultsOf(tab);
    const editor = await tab.open(chat);
    await editor.write("a.ts", "before\n");
    async function stored() {
      await tab.page.close();
      const reopened = await open();
      return [await reopened.read("a.ts"), await reopened.read("b.ts")];
    }
    return { editor, faults, stored };
  }

  test("a severed connection is opened again", async (t) => {
    const { editor, faults, stored } = await editOnce(t);
    assert.ok(await faults.evaluate(({ sever }) => sever()));
    await editor.write("b.ts", "after\n");

    assert.equal(await editor.state(), "unsynced");
    assert.deepEqual(await stored(), ["before\n", "after\n"]);
  });

  for (const [name, fault] of [
    ["cannot be opened again", "cannotOpen"],
    ["is full", "isFull"],
  ] as const) {
    test(`an edit stays in memory while the store ${name}, and is saved by the next call`, async (t) => {
      const { editor, faults, stored } = await editOnce(t);
      await faults.evaluate((faults, fault) => Object.assign(faults, { [fault]: true }).sever(), fault);
      const isTyped = await editor.workspace.evaluate(({ tools }) =>
        tools.writeFile({ path: "b.ts", content: "after\n" }).catch((error) => error instanceof viby.VibyStorageError),
      );
      assert.deepEqual([isTyped, await editor.state(), await editor.read("b.ts")], [true, "storage-failed", "after\n"]);

      await faults.evaluate((faults, fault) => Object.assign(faults, { [fault]: false }).sever(), fault);
      await editor.write("a.ts", "later\n");
      assert.equal(await editor.state(), "unsynced");
      assert.deepEqual(await stored(), ["later\n", "after\n"]);
    });
  }
});

describe("each user's store", () => {
  test("is closed to other users of the browser, online and offline", async (t) => {
    const { chat, profile, open } = await openChat(t);
    await (await open()).write("b.ts", "private\n");

    for (const shared of [{ tenantId: user.scope.tenantId }, { userId: user.scope.userId }]) {
      const tab = await profile.newTab(await stack.user(shared));
      await assert.rejects(tab.open(chat), /not found/i);
      await profile.context.setOffline(true);
      await assert.rejects(tab.open(chat), /Failed to fetch/);
      await profile.context.setOffline(false);
    }
  });

  test("is found with no scope option: from the server, or offline from the token", async (t) => {
    const { chat, profile, open } = await openChat(t);
    await (await profile.open(user, chat, {})).write("b.ts", "mine\n");
    await profile.context.setOffline(true);

    for (const editor of [await open(), await profile.open(user, chat, {})])
      assert.equal(await editor.read("b.ts"), "mine\n");
  });

  test("is not synced under another user's credentials", async (t) => {
    const { chat, profile, open } = await openChat(t);
    const editor = await open();
    await editor.write("b.ts", "private\n");
    await editor.commit("Private");
    await profile.context.setOffline(true);
    const mixedUp = await profile.open(await stack.user(), chat, { scope: user.scope });
    await profile.context.setOffline(false);

    await assert.rejects(mixedUp.sync(), /scope/i);
    assert.deepEqual(
      profile.requests.filter((request) => request.postData()?.includes("private")),
      [],
    );
    await editor.sync();
    assert.equal((await user.latestFiles(chat))["b.ts"], "private\n");
  });

  test("is deleted by clear(), even while a tab has it open, and no other store is", async (t) => {
    const { chat, profile, open } = await openChat(t);
    const neighbour = await stack.user({ tenantId: user.scope.tenantId });
    const theirs = (await neighbour.import(FILES)).chat;
    await (await profile.open(neighbour, theirs)).write("b.ts", "theirs\n");
    const lingering = await open();
    await lingering.write("b.ts", "private\n");

    const tab = await profile.newTab(user);
    await (await tab.client()).evaluate(({ workspaces }) => workspaces.clear());
    // Whether or not this is refused, it must not bring the old work back.
    await Promise.allSettled([lingering.write("a.ts", "late\n")]);
    assert.equal(await tab.page.evaluate(async () => (await indexedDB.databases()).length), 1);

    await profile.context.setOffline(true);
    await assert.rejects(tab.open(chat), /Failed to fetch/);
    assert.equal(await (await profile.open(neighbour, theirs)).read("b.ts"), "theirs\n");
    await profile.context.setOffline(false);
    assert.equal(await (await tab.open(chat)).read("b.ts"), "b\n");
  });
});
