#!/usr/bin/env node
import { createRequire } from "node:module";
import { parseArgs } from "node:util";
import { CliError, messageOf, UnreachableError } from "./database.ts";
import { assertConsistent, migrate, status } from "./migrations.ts";

const HELP = `Usage: viby <command> [options]

Commands:
  db status    List the migrations, and say which the database has
  db migrate   Apply the pending migrations

Options:
  --database-url <url>   A direct Postgres connection, not Hyperdrive's.
                         By default DATABASE_URL, which keeps the password out of \`ps\`.
  -h, --help             Show this text
  -v, --version          Show the version

Exit codes:
  0   The database is up to date
  1   A migration failed, the history differs, or the database refused us
  2   The command line is wrong
  3   Migrations are pending (db status)
  4   The database cannot be reached`;

const EXIT = { ok: 0, failed: 1, usage: 2, pending: 3, unreachable: 4 };

class UsageError extends CliError {}

const COMMANDS = new Map([
  ["db status", showStatus],
  ["db migrate", applyMigrations],
]);

try {
  process.exitCode = await main();
} catch (error) {
  console.error(`viby: ${messageOf(error)}`);
  process.exitCode = exitCodeFor(error);
}

async function main(): Promise<number> {
  const { values, positionals } = parseCommandLine();
  if (values.help || values.version) {
    console.log(values.help ? HELP : createRequire(import.meta.url)("../../../package.json").version);
    return EXIT.ok;
  }

  // The words are not echoed, since one of them may be a URL with a password.
  const command = COMMANDS.get(positionals.join(" "));
  if (!command) throw new UsageError(`${positionals.length > 0 ? "Unknown" : "No"} command.\n\n${HELP}`);
  const databaseUrl = values["database-url"] ?? process.env.DATABASE_URL;
  if (!databaseUrl) throw new UsageError("Name the database with DATABASE_URL or --database-url.");
  return command(databaseUrl);
}

function parseCommandLine() {
  try {
    return parseArgs({
      allowPositionals: true,
      options: {
        "database-url": { type: "string" },
        help: { type: "boolean", short: "h" },
        version: { type: "boolean", short: "v" },
      },
    });
  } catch (error) {
    // Past its first sentence, Node's message is about passing dashes to other programs.
    throw new UsageError(`${messageOf(error).split(". ")[0]}. See \`viby --help\`.`);
  }
}

async function showStatus(databaseUrl: string): Promise<number> {
  const statuses = await status(databaseUrl);
  for (const { state, name, appliedAt } of statuses) {
    console.log(`${state.padEnd(8)} ${name}${appliedAt ? `  ${appliedAt.toISOString()}` : ""}`);
  }
  assertConsistent(statuses);

  const pending = statuses.filter(({ state }) => state === "pending").length;
  console.log(pending > 0 ? `${pending} pending. Run \`viby db migrate\`.` : "The database is up to date.");
  return pending > 0 ? EXIT.pending : EXIT.ok;
}

async function applyMigrations(databaseUrl: string): Promise<number> {
  await migrate(databaseUrl, { onApplied: (name) => console.log(`applied  ${name}`) });
  console.log("The database is up to date.");
  return EXIT.ok;
}

function exitCodeFor(error: unknown): number {
  if (error instanceof UsageError) return EXIT.usage;
  return error instanceof UnreachableError ? EXIT.unreachable : EXIT.failed;
}
