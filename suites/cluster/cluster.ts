// A real Temporal server and a real PostgreSQL on loopback, which keep their data when they are killed.
import { type ChildProcess, execFileSync, type SpawnOptions, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Connection } from "@temporalio/client";
import pg from "pg";

export interface Server {
  readonly pid?: number;
  start(): Promise<void>;
  /** With no time to put anything in order. */
  kill(): Promise<void>;
}

/** Where a cluster listens. `postgres` is a URL that lacks only a database's name. */
export interface Servers {
  temporal: string;
  postgres: string;
}

export interface Cluster {
  temporal: Server;
  postgres: Server;
  servers: Servers;
  stop(): Promise<void>;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

export async function sql(url: string, text: string, values?: unknown[]): Promise<Record<string, unknown>[]> {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  return (await client.query(text, values).finally(() => client.end())).rows;
}

interface Program {
  command: string;
  args: string[];
  options?: SpawnOptions;
  log: string;
  killSignal: NodeJS.Signals;
  probe(): Promise<unknown>;
}

function serverOf({ command, args, options, log, killSignal, probe }: Program): Server {
  let child: ChildProcess | undefined;
  process.on("exit", () => child?.kill(killSignal));
  return {
    get pid() {
      return child?.pid;
    },
    async start() {
      const output = openSync(log, "a");
      const started = spawn(command, args, { ...options, stdio: ["ignore", output, output] });
      child = started;
      await once(started, "spawn").catch(() => {
        throw new Error(`This suite needs ${command}. Run it through scripts/with-cluster.sh.`);
      });
      for (const deadline = Date.now() + 90_000; started.exitCode === null && Date.now() < deadline; await sleep(200)) {
        const answers = await probe().then(
          () => true,
          () => false,
        );
        if (answers) return;
      }
      throw new Error(`${command} did not start:\n${readFileSync(log, "utf8").slice(-2000)}`);
    },
    async kill() {
      if (child?.exitCode === null && child.kill(killSignal)) await once(child, "exit");
      child = undefined;
    },
  };
}

function postgresIn(dir: string, port: number, url: string): Server {
  // PostgreSQL refuses to run as root.
  const nobody = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;
  if (nobody) chownSync(dir, nobody.uid, nobody.gid);
  const [data, options] = [join(dir, "postgres"), { ...nobody, cwd: dir }];
  try {
    execFileSync("initdb", ["-D", data, "-U", "test", "-A", "trust", "-E", "UTF8", "--locale=C", "-N"], options);
  } catch (error) {
    throw new Error(`This suite needs PostgreSQL's initdb. Run it through scripts/with-cluster.sh. ${error}`);
  }
  const args = ["-D", data, "-h", "127.0.0.1", "-p", `${port}`, "-k", ""];
  // SIGQUIT takes its children with it, writes nothing, and leaves a crash recovery to do.
  const probe = () => sql(url, "SELECT 1");
  return serverOf({ command: "postgres", args, options, log: join(dir, "postgres.log"), killSignal: "SIGQUIT", probe });
}

function temporalIn(dir: string, port: number): Server {
  const args = ["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", `${port}`, "--log-level", "error"];
  return serverOf({
    command: "temporal",
    args: [...args, "--db-filename", join(dir, "temporal.db"), "--sqlite-pragma", "journal_mode=WAL"],
    options: { env: { ...process.env, TEMPORAL_VERSION_CHECK_DISABLED: "1" } },
    log: join(dir, "temporal.log"),
    killSignal: "SIGKILL",
    async probe() {
      const connection = await Connection.connect({ address: `127.0.0.1:${port}`, connectTimeout: 1000 });
      await connection.workflowService.describeNamespace({ namespace: "default" }).finally(() => connection.close());
    },
  });
}

/** The config's `engine`, with an empty database and a task queue of its own. By default, on the suite's cluster. */
export async function newEngine(servers: Servers = JSON.parse(process.env.TEST_CLUSTER as string)) {
  const name = `test_${randomBytes(4).toString("hex")}`;
  await sql(`${servers.postgres}postgres`, `CREATE DATABASE ${name}`);
  return { temporal: servers.temporal, postgres: servers.postgres + name, taskQueue: name };
}

/** For what needs no Temporal. */
export async function startPostgres(): Promise<{ servers: Servers; stop(): Promise<void> }> {
  const [dir, port] = [mkdtempSync(join(tmpdir(), "hostproof-postgres-")), await freePort()];
  const servers = { temporal: "", postgres: `postgres://test@127.0.0.1:${port}/` };
  const postgres = postgresIn(dir, port, `${servers.postgres}postgres`);
  await postgres.start();
  return { servers, stop: () => postgres.kill().then(() => rmSync(dir, { recursive: true, force: true })) };
}

export async function startCluster(): Promise<Cluster> {
  const dir = mkdtempSync(join(tmpdir(), "hostproof-cluster-"));
  const [temporalPort, postgresPort] = await Promise.all([freePort(), freePort()]);
  const urlOf = (database: string): string => `postgres://test@127.0.0.1:${postgresPort}/${database}`;
  const postgres = postgresIn(dir, postgresPort, urlOf("postgres"));
  const temporal = temporalIn(dir, temporalPort);
  await Promise.all([postgres.start(), temporal.start()]);
  return {
    temporal,
    postgres,
    servers: { temporal: `127.0.0.1:${temporalPort}`, postgres: urlOf("") },
    async stop() {
      await Promise.all([postgres.kill(), temporal.kill()]);
      rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
