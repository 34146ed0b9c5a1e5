import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { fileURLToPath } from "node:url";

export interface Servers {
  /** The variables that hostproof.yaml reads the addresses from. */
  urls: Record<string, string>;
  stop(): Promise<void>;
}

/** Starts serve.js for as long as this process lives. */
export async function launch(folder: string): Promise<Servers> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const logFile = join(folder, "servers.log");
  const log = openSync(logFile, "a", 0o600);
  // Detached, so that Ctrl-C reaches only the host, which needs the agents in order to cancel their tasks.
  const child = spawn(process.execPath, [fileURLToPath(new URL("serve.js", import.meta.url)), folder], {
    stdio: ["pipe", "pipe", log],
    detached: true,
    windowsHide: true,
  });
  closeSync(log);
  const exited = once(child, "exit");
  // All that the servers know is on disk, so there is nothing to shut down gently.
  const kill = (): void => void child.kill("SIGKILL");
  process.once("exit", kill);

  const [line] = await Promise.race([once(createInterface(child.stdout as Readable), "line"), exited]);
  if (typeof line !== "string") throw new Error(`The servers stopped as they started; ${logFile} says why.`);
  return {
    urls: JSON.parse(line),
    async stop() {
      process.off("exit", kill);
      kill();
      await exited;
    },
  };
}
