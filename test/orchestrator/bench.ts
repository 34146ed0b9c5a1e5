import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { createHost, type Host, type HostOptions } from "../../src/index.ts";

/** A folder, and the way to open hosts on it. All of it goes when the test ends. */
export function hosts(): { root: string; open(options: HostOptions): Promise<Host> } {
  const root = mkdtempSync(join(tmpdir(), "hostproof-runtime-"));
  const opened: Host[] = [];
  onTestFinished(async () => {
    await Promise.all(opened.map((host) => host.close()));
    rmSync(root, { recursive: true, force: true });
  });
  return {
    root,
    async open(options) {
      opened.push(await createHost({ root, ...options }));
      return opened.at(-1) as Host;
    },
  };
}

/** A promise that the test resolves by hand. */
export function latch(): { opened: Promise<void>; open(): void } {
  let open = (): void => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

/** Functions that note each call as `name id`. */
export function noted(
  behaviours: Record<string, [effect: "read" | "idempotent" | "write", act?: (args, context) => unknown]>,
) {
  const calls: string[] = [];
  const entries = Object.entries(behaviours).map(([id, [effect, act]]) => {
    const run = (args, context): unknown => {
      calls.push([id.split("/")[1], args.id].filter((part) => part !== undefined).join(" "));
      return act ? act(args, context) : "ok";
    };
    return [id, { effect, run }];
  });
  return { calls, functions: Object.fromEntries(entries) };
}

export const never = (): Promise<never> => new Promise(() => {});
