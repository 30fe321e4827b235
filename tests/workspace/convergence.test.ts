import assert from "node:assert/strict";
import { it } from "node:test";
import { Random } from "../bench/projects/random.ts";
import { each } from "../support/contract.ts";
import { type Peer, Scramble } from "../support/convergence.ts";
import { startStack } from "../support/stack.ts";
import { device, type Workspace } from "../support/workspaces.ts";

const stack = await startStack();

const peerOf = (workspace: Workspace): Peer => ({
  read: async (path) => (await workspace.tools.readFile({ path })).content,
  write: (path, content) => workspace.tools.writeFile({ path, content }),
  commit: (summary) => workspace.commit({ summary }),
  sync: () => workspace.sync(),
  resolve: (path, answer) => workspace.resolve(path, answer),
  conflicts: async () => workspace.conflicts(),
  state: async () => workspace.state,
});

for (let seed = 1; seed <= 12; seed++) {
  it(`two devices converge, with one version for each commit, from seed ${seed}`, async () => {
    const scramble = new Scramble(new Random(seed));
    const user = await stack.user();
    const { chat } = await user.import(scramble.files);
    const peers = [device(user), device(user)].map(async ({ client, network }) => {
      network.fate = scramble.fate;
      return peerOf(await client.workspaces.open(chat.id));
    });
    await scramble.run(await Promise.all(peers));

    assert.deepEqual(await user.latestFiles(chat), scramble.files);
    const committed = (await user.versions(chat)).slice(0, -1);
    assert.deepEqual(each(committed, "summary").sort(), scramble.summaries.sort());
  });
}
