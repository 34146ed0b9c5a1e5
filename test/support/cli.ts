// Runs the built command line as a user would, each test in a folder of its own.
import { type ChildProcess, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

const manifest = new URL("../../package.json", import.meta.url);

export const mainFile = fileURLToPath(new URL(JSON.parse(readFileSync(manifest, "utf8")).bin.hostproof, manifest));

export interface Result {
  code: number | null;
  stdout: string;
  stderr: string;
  /** Stdout as one JSON document. Throws if it is anything else. */
  // biome-ignore lint/suspicious/noExplicitAny: tests look into documents of many shapes.
  readonly json: any;
}

export interface Started {
  child: ChildProcess;
  /** Resolves once stdout or stderr matches. */
  sees(pattern: RegExp): Promise<RegExpExecArray>;
  done: Promise<Result>;
}

export interface Options {
  env?: Record<string, string | undefined>;
  stdin?: string;
}

export interface Project {
  dir: string;
  read(name: string): string;
  /** Text is written as it is, anything else as JSON, which is YAML too. */
  write(name: string, content: unknown): void;
  start(args: string[], options?: Options): Started;
  cli(args: string[], options?: Options): Promise<Result>;
  /** Runs a line, such as one that the command line printed, in a shell. */
  shell(line: string, options?: Options): Promise<Result>;
}

/** Polls until `probe` gives something truthy. */
export async function until<T>(
  probe: () => T | Promise<T>,
  what: () => string = () => `${probe}`,
): Promise<NonNullable<T>> {
  for (const deadline = performance.now() + 60_000; performance.now() < deadline; await sleep(25)) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${what()}`);
}

export function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // In a container, nothing may reap an orphan that has died.
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

function launch(command: string, args: string[], cwd: string, { env, stdin }: Options = {}): Started {
  const unset = { HOSTPROOF_MODEL: undefined, FORCE_COLOR: undefined, NO_COLOR: undefined };
  const child = spawn(command, args, { cwd, env: { ...process.env, ...unset, ...env } });
  const seen = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      seen[name] += text;
    });
  }
  child.stdin.on("error", () => {}).end(stdin);
  const done = new Promise<Result>((resolve, reject) => {
    child.on("error", reject).on("close", (code) => {
      const json = (): unknown => JSON.parse(seen.stdout);
      resolve(Object.defineProperty({ code, ...seen }, "json", { get: json }) as Result);
    });
  });
  const all = (): string => `${seen.stdout}\n${seen.stderr}`;
  return {
    child,
    done,
    sees: (pattern) =>
      until(
        () => pattern.exec(all()),
        () => `${pattern} in:\n${all()}`,
      ),
  };
}

/** A temporary folder with these files. Call it inside a test: the folder and its processes go when the test ends. */
export function project(files: Record<string, unknown> = {}, finished = onTestFinished): Project {
  // The space and the quote catch any printed command that a shell would misread.
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "hostproof's test ")));
  const running: Started[] = [];
  finished(async () => {
    for (const { child } of running) child.kill("SIGKILL");
    await Promise.allSettled(running.map(({ done }) => done));
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  });
  const tracked = (command: string, args: string[], options?: Options): Started => {
    const started = launch(command, args, dir, options);
    running.push(started);
    return started;
  };
  const write: Project["write"] = (name, content) => {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), typeof content === "string" ? content : JSON.stringify(content, null, 2));
  };
  for (const [name, content] of Object.entries(files)) write(name, content);
  return {
    dir,
    write,
    read: (name) => readFileSync(join(dir, name), "utf8"),
    start: (args, options) => tracked(process.execPath, [mainFile, ...args], options),
    cli: (args, options) => tracked(process.execPath, [mainFile, ...args], options).done,
    shell: (line, options) => tracked("/bin/sh", ["-c", line], options).done,
  };
}

/** The printed command that ends its arguments with these words, such as `yes`. */
export function printedCommand(output: string, command: string, lastArgument = "\\S+"): string {
  const line = new RegExp(`^ +(.* ${command} (?:\\S+ )*?${lastArgument}(?: --.*)?)$`, "m").exec(output)?.[1];
  if (!line) throw new Error(`No ${command} command in:\n${output}`);
  return line;
}
