import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { root } from "../../scripts/paths.js";

test("a dry run bundles the production Worker, with no account and no local sign-in", (t) => {
  const dir = mkdtempSync(join(tmpdir(), "viby-deploy-"));
  t.after(() => rmSync(dir, { recursive: true }));

  const { status, stdout, stderr } = spawnSync("npm", ["run", "deploy", "--", "--dry-run", "--outdir", dir], {
    cwd: root,
    env: { PATH: process.env.PATH, HOME: dir, VIBY_SKIP_BUILD: "1", npm_config_update_notifier: "false" },
    encoding: "utf8",
  });
  assert.equal(status, 0, stderr);
  for (const binding of ["VIBY_CHATS", "VIBY_USERS", "VIBY_DATABASE", "VIBY_BUCKET"])
    assert.ok(stdout.includes(binding));
  assert.ok(readdirSync(dir).some((file) => file.endsWith("worker_bg.wasm")));
  assert.ok(!readFileSync(join(dir, "worker.js"), "utf8").includes("/local/sign-in"));
});
