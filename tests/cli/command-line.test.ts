import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import manifest from "../../package.json" with { type: "json" };
import { freePort } from "../../scripts/local/ports.ts";
import { inRepo } from "../../scripts/paths.js";
import { query, startCluster } from "./database.ts";

const cluster = await startCluster();
const shipped = readdirSync(inRepo("migrations/postgres")).map((file) => file.replace(".sql", ""));

/** Runs the published program, from a folder outside the package. */
function viby(args: string[], databaseUrl?: string) {
  const env = { PATH: process.env.PATH, DATABASE_URL: databaseUrl };
  const { status, stdout, stderr } = spawnSync(inRepo(manifest.bin.viby), args, {
    cwd: cluster.dir,
    env,
    encoding: "utf8",
  });
  return { status, stdout, stderr };
}

const listed = (stdout: string, state: string) =>
  [...stdout.matchAll(new RegExp(`^${state} +(\\S+)`, "gm"))].map(([, name]) => name);

test("status, then migrate, brings an empty database up to date", async () => {
  const url = await cluster.newDatabase();

  const before = viby(["db", "status"], url);
  assert.equal(before.status, 3);
  assert.deepEqual(listed(before.stdout, "pending"), shipped);

  const migrated = viby(["db", "migrate"], url);
  assert.equal(migrated.status, 0);
  assert.deepEqual(listed(migrated.stdout, "applied"), shipped);
  assert.deepEqual(await query(url, "select id from viby.chats"), []);

  assert.deepEqual(viby(["db", "migrate"], url), { status: 0, stdout: "The database is up to date.\n", stderr: "" });
  const after = viby(["db", "status", "--database-url", url], "postgres://127.0.0.1:1/overridden");
  assert.equal(after.status, 0);
  assert.deepEqual(listed(after.stdout, "applied"), shipped);
});

test("both commands fail on a history that differs", async () => {
  const url = await cluster.newDatabase();
  viby(["db", "migrate"], url);
  await query(url, "update viby.migrations set checksum = 'other' where version = 1");

  for (const command of ["status", "migrate"]) {
    const { status, stderr } = viby(["db", command], url);
    assert.equal(status, 1);
    assert.match(stderr, /Migration 0001_\w+ has changed/);
  }
});

test("a database that is not UTF8 is refused", async () => {
  const { status, stderr } = viby(["db", "migrate"], await cluster.newDatabase("encoding 'LATIN1' template template0"));
  assert.equal(status, 1);
  assert.match(stderr, /encoding is LATIN1/);
});

test("no failure shows the password", async () => {
  const closed = `127.0.0.1:${await freePort()}`;
  const { host } = new URL(cluster.url);
  const cases: [url: string, status: number, message: RegExp][] = [
    [`postgres://app:hunter2@${closed}/app`, 4, new RegExp(`Cannot connect to Postgres at ${closed}: .*ECONNREFUSED`)],
    [`postgres://viby:hunter2@${host}/missing`, 1, /database "missing" does not exist/],
    [`postgres://app:hunter2/x@${closed}/app`, 1, /must look like postgres:/],
    [`postgres://app:hunter2@${closed}x/app`, 1, /must look like postgres:/],
    [`app:hunter2@${closed}/app`, 1, /must look like postgres:/],
  ];
  for (const [url, expected, message] of cases) {
    const { status, stdout, stderr } = viby(["db", "migrate"], url);
    assert.match(stderr, message);
    assert.equal(status, expected);
    assert.doesNotMatch(stdout + stderr, /hunter2/);
  }
  assert.doesNotMatch(viby(["db", "migrate", `postgres://app:hunter2@${closed}/app`]).stderr, /hunter2/);
});

test("a wrong command line exits with 2, and says what is wrong", () => {
  const cases: [args: string[], message: RegExp][] = [
    [[], /No command/],
    [["db", "drop"], /Unknown command/],
    [["db", "status", "--force"], /Unknown option '--force'/],
    [["db", "status"], /DATABASE_URL or --database-url/],
  ];
  for (const [args, message] of cases) {
    const { status, stderr } = viby(args);
    assert.match(stderr, message);
    assert.equal(status, 2);
  }
});

test("--help and --version need no database", () => {
  const help = viby(["db", "--help"]);
  assert.equal(help.status, 0);
  assert.match(help.stdout, /db status.*db migrate.*Exit codes/s);
  assert.equal(viby(["--version"]).stdout, `${manifest.version}\n`);
});
