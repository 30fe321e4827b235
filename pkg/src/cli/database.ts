import { Client, DatabaseError } from "pg";

/** A failure whose message says what is wrong and what to do. It never holds a password. */
export class CliError extends Error {
  override name = "CliError";
}

/** The server did not answer, or is not taking connections yet. Trying again later may work. */
export class UnreachableError extends CliError {
  override name = "UnreachableError";
}

const CONNECT_TIMEOUT_MS = 10_000;
const CANNOT_CONNECT_NOW = "57P03";

/** Runs `work` on a direct connection to a UTF8 database, and closes the connection. */
export async function withDatabase<T>(databaseUrl: string, work: (db: Client) => Promise<T>): Promise<T> {
  const db = clientFor(databaseUrl);
  // A lost connection also fails the query under way, which is where it is reported.
  db.on("error", () => {});
  try {
    await db.connect().catch((cause) => {
      const Failure = isPassing(cause) ? UnreachableError : CliError;
      throw new Failure(`Cannot connect to Postgres at ${db.host}:${db.port}: ${messageOf(cause)}`);
    });
    await assertUtf8(db);
    return await work(db);
  } finally {
    await db.end();
  }
}

export function messageOf(error: unknown): string {
  // A host with several addresses fails with one error for each, and no message of its own.
  if (error instanceof AggregateError) return error.errors.map(messageOf).join("; ");
  return error instanceof Error ? error.message : String(error);
}

function isPassing(error: unknown): boolean {
  if (error instanceof DatabaseError) return error.code === CANNOT_CONNECT_NOW;
  return /ECONN|ETIMEDOUT|UNREACH|ENOTFOUND|EAI_AGAIN|ENOENT|timeout|terminated/.test(messageOf(error));
}

function clientFor(databaseUrl: string): Client {
  const malformed = new CliError(
    "The database URL must look like postgres://user:password@host:5432/database, " +
      "with any of / ? # @ % in its parts percent-encoded.",
  );
  // An `@` past the host means that a delimiter cut the password short. Its start would then be
  // read as the port, and printed in an error.
  if (!/^postgres(ql)?:\/\/[^/?#]*([/?#][^@]*)?$/.test(databaseUrl)) throw malformed;
  try {
    return new Client({
      connectionString: databaseUrl,
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      application_name: "viby",
    });
  } catch (error) {
    throw error instanceof TypeError || error instanceof URIError ? malformed : error;
  }
}

async function assertUtf8(db: Client): Promise<void> {
  const { rows } = await db.query("show server_encoding");
  const encoding = rows[0].server_encoding;
  if (encoding !== "UTF8") {
    throw new CliError(
      `The database's encoding is ${encoding}, which cannot hold all source text. ` +
        "Use one made with: create database <name> encoding 'UTF8' template template0",
    );
  }
}
