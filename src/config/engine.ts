// The config's `engine`: Temporal drives the runs, and PostgreSQL keeps them.
import { readFileSync } from "node:fs";
import { isLoopback } from "../common/proxy.ts";
import { codeOf } from "../communication/link.ts";
import type { EngineSettings } from "../orchestrator/runner.ts";
import { resolvePath, shownPath } from "./files.ts";
import { defined, type Path, type Reading } from "./reading.ts";
import type { EngineConfig } from "./schema.ts";
import { noteUrl } from "./secrecy.ts";

const temporalPort = 7233;
const encryptedModes = ["require", "verify-ca", "verify-full"];
const waiver = 'or set "insecure: true" on engine if you trust the network.';

const staysHere = (host: string): boolean => URL.canParse(`x://${host}`) && isLoopback(new URL(`x://${host}`));

/** No message quotes an address, which may hold a password. */
function readTemporal(written: EngineConfig, reading: Reading): { temporal: string; local: boolean } {
  const path = ["engine", "temporal"];
  const [, host, port = temporalPort] =
    /^([\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?$/i.exec(written.temporal.trim()) ?? [];
  if (host === undefined || Number(port) < 1 || Number(port) > 65_535) {
    const remedy = `Write HOST:PORT with no scheme, such as 127.0.0.1:${temporalPort}. "tls" turns TLS on.`;
    reading.report(path, "CONFIG_ENGINE", '"engine.temporal" is not the address of a Temporal server.', remedy);
    return { temporal: "", local: true };
  }
  const local = staysHere(host);
  if (!local && !written.tls && !written.apiKey && !written.insecure) {
    const remedy = `Give engine.tls ("tls: {}" trusts the usual authorities), ${waiver}`;
    reading.report(path, "TLS_REQUIRED", "Temporal would be reached over the network without TLS.", remedy);
  }
  return { temporal: `${host}:${Number(port)}`, local };
}

function readPostgres({ postgres, insecure }: EngineConfig, reading: Reading): string {
  const path = ["engine", "postgres"];
  const text = postgres.trim();
  // `postgres://USER@/DATABASE?host=SOCKET` is no URL to Node, but it is to PostgreSQL.
  const parsable = URL.canParse(text) ? text : text.replace("@/", "@localhost/");
  const url = /^postgres(ql)?:\/\//i.test(text) && URL.canParse(parsable) ? new URL(parsable) : undefined;
  if (!url) {
    const remedy = "Write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any # / ? in the password percent-encoded.";
    reading.report(path, "CONFIG_URL", '"engine.postgres" is not a usable URL.', remedy);
    return text;
  }
  noteUrl(reading.secrets, parsable);
  // As the driver reads them: the last parameter of a name counts, and the environment fills the gaps.
  const parameter = (name: string): string | undefined => url.searchParams.getAll(name).at(-1);
  const host = parameter("host") || (parsable === text && url.hostname) || process.env.PGHOST || "localhost";
  const local = /^(\/|%2f)/i.test(host) || host === "::1" || staysHere(host);
  if (!local && !insecure && !encryptedModes.includes(parameter("sslmode") ?? "")) {
    const remedy = `Add sslmode=verify-full to its URL, ${waiver}`;
    reading.report(path, "TLS_REQUIRED", "PostgreSQL would be reached over the network without TLS.", remedy);
  }
  return text;
}

function readPem(name: string, given: string, reading: Reading): string {
  const file = resolvePath(reading.root, given);
  const refuse = (fault: string): string => {
    const cause = `The engine's tls.${name} file, ${shownPath(file)}, ${fault}.`;
    reading.report(["engine", "tls", name], "TLS_FILE", cause, `Point tls.${name} at a PEM file.`);
    return "";
  };
  try {
    const pem = readFileSync(file, "utf8");
    return pem.includes("-----BEGIN ") ? pem : refuse("is not in PEM form");
  } catch (error) {
    return refuse(`cannot be read (${codeOf(error)})`);
  }
}

function readTls(files: NonNullable<EngineConfig["tls"]>, reading: Reading): EngineSettings["tls"] {
  if (!files.cert !== !files.key) {
    const cause = "The engine has half of a client certificate.";
    reading.report(["engine", "tls"], "CONFIG_ENGINE", cause, "Give both cert and key.");
  }
  return Object.fromEntries(Object.entries(files).map(([name, file]) => [name, readPem(name, file, reading)]));
}

/** `offline` is for commands that only read PostgreSQL, and so need none of Temporal's keys. */
export function readEngine(
  written: EngineConfig,
  reading: Reading,
  { offline, isUnset }: { offline?: boolean; isUnset(path: Path): boolean },
): EngineSettings {
  const { namespace = "default", taskQueue = "hostproof" } = written;
  const apiKey = isUnset(["engine", "apiKey"]) ? undefined : written.apiKey?.trim() || undefined;
  if (apiKey) reading.secrets.add(apiKey);
  const { temporal, local } = isUnset(["engine", "temporal"])
    ? { temporal: "", local: true }
    : readTemporal(written, reading);
  // A key is never sent across a network in the clear unless that was asked for.
  const files = written.tls ?? (local || written.insecure ? undefined : {});
  const tls = files && (offline ? {} : readTls(files, reading));
  return defined({ temporal, postgres: readPostgres(written, reading), namespace, taskQueue, apiKey, tls });
}
