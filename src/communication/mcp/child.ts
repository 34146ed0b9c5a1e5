import { type ChildProcessWithoutNullStreams, spawn, spawnSync } from "node:child_process";
import type { Socket } from "node:net";
import crossSpawn from "cross-spawn";
import { proxyVariables } from "../../common/proxy.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import type { McpStdioEndpoint } from "../types.ts";
import { pause, within } from "./waits.ts";

const windows = process.platform === "win32";

/** What programs need to start. Everything else in our environment may be a secret. */
const inherited = windows
  ? [
      "APPDATA",
      "COMSPEC",
      "HOMEDRIVE",
      "HOMEPATH",
      "LOCALAPPDATA",
      "PATH",
      "PATHEXT",
      "PROCESSOR_ARCHITECTURE",
      "PROGRAMFILES",
      "SYSTEMDRIVE",
      "SYSTEMROOT",
      "TEMP",
      "TMP",
      "USERNAME",
      "USERPROFILE",
    ]
  : ["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"];

export interface Child {
  process: ChildProcessWithoutNullStreams;
  /** Ends the child and whatever it started. */
  stop(): Promise<void>;
}

const groups = new Set<number>();

/** Whether the group still had a member. */
function signalGroup(pid: number, signal: NodeJS.Signals | 0): boolean {
  if (windows) {
    if (signal !== 0) spawnSync("taskkill", ["/pid", String(pid), "/t", "/f"], { stdio: "ignore", windowsHide: true });
    return false;
  }
  try {
    return process.kill(-pid, signal);
  } catch {
    return false;
  }
}

function killGroups(): void {
  for (const pid of groups) signalGroup(pid, "SIGKILL");
}

/** No handler runs when this process dies by a signal, so a shell that sees our pipe close ends the group. */
function watchOver(pid: number): () => void {
  if (windows) return () => {};
  const script = 'read _; sleep "$2"; kill -s TERM -- "-$1" && sleep "$2" && kill -s KILL -- "-$1"';
  const args = ["-c", script, "hostproof-watch", String(pid), String(mcpLimits.orphanGraceSeconds)];
  const env = { PATH: process.env.PATH };
  const watcher = spawn("/bin/sh", args, { detached: true, stdio: ["pipe", "ignore", "ignore"], cwd: "/", env });
  watcher.on("error", () => {}).unref(); // An image without a shell loses only this safety net.
  (watcher.stdin as Socket | undefined)?.on("error", () => {}).unref();
  return () => void watcher.kill("SIGKILL");
}

function track(pid: number): () => void {
  if (groups.size === 0) process.on("exit", killGroups);
  groups.add(pid);
  const dismiss = watchOver(pid);
  return () => {
    dismiss();
    groups.delete(pid);
    if (groups.size === 0) process.off("exit", killGroups);
  };
}

/** Starts a server in a process group of its own, where a terminal's Ctrl-C does not reach it. May throw. */
export function startChild({ command, args, cwd, env }: McpStdioEndpoint, secrets: Record<string, string>): Child {
  // A proxy's address goes on, unless it holds a password.
  const proxies = proxyVariables.filter((name) => !process.env[name]?.includes("@"));
  const base = Object.fromEntries([...inherited, ...proxies].map((name) => [name, process.env[name]]));
  const options = { cwd, env: { ...base, ...env, ...secrets }, detached: !windows, windowsHide: true };
  const child = crossSpawn(command, args, options) as ChildProcessWithoutNullStreams;
  const { pid } = child;
  if (pid === undefined) return { process: child, stop: async () => {} };
  const untrack = track(pid);
  const exited = new Promise<true>((resolve) => child.once("exit", () => resolve(true)));

  async function stop(group: number): Promise<void> {
    child.stdin.end();
    const left = await within(exited, mcpLimits.stdinGraceMs);
    // A wrapper such as npx may be gone while the server that it started is not. Windows reuses ids too soon for that.
    if (!(windows && left) && signalGroup(group, "SIGTERM")) {
      const deadline = Date.now() + mcpLimits.termGraceMs;
      while (signalGroup(group, 0) && Date.now() < deadline) await pause(5);
      signalGroup(group, "SIGKILL");
    }
    await within(exited, mcpLimits.termGraceMs);
    untrack();
  }

  let stopping: Promise<void> | undefined;
  return { process: child, stop: () => (stopping ??= stop(pid)) };
}
