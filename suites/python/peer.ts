import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { afterAll, beforeEach } from "vitest";
import { linesOf } from "../../test/mcp/peers.ts";

const python = process.env.HOSTPROOF_PYTHON;
if (!python) throw new Error("This suite needs the Python SDKs. Run it with scripts/with-python.sh.");

/** A Python program of this folder, for the tests of the current `describe`. Its log is emptied before each. */
export function pythonPeer(script: string, ...given: string[]) {
  const folder = mkdtempSync(join(tmpdir(), "hostproof-python-"));
  const file = join(folder, "log");
  const [command, args] = [python as string, [join(import.meta.dirname, script), ...given, file]];
  let stop = async (): Promise<unknown> => undefined;
  beforeEach(() => rmSync(file, { force: true }));
  afterAll(async () => {
    await stop();
    rmSync(folder, { recursive: true });
  });
  return {
    command,
    args,
    log: (): string[] => linesOf(file),
    /** Resolves with the first line that it prints. */
    async start(): Promise<string> {
      const child = spawn(command, args, { stdio: ["ignore", "pipe", "inherit"] });
      const closed = once(child, "close");
      stop = () => {
        child.kill("SIGKILL");
        return closed;
      };
      for await (const line of createInterface(child.stdout)) return line;
      throw new Error(`${script} ended before it listened.`);
    },
  };
}
