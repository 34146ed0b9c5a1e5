import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { createHost, type Host, type HostOptions, type Run } from "../../src/index.ts";

/** A folder that goes when the current test ends. */
export function folder(): string {
  const path = mkdtempSync(join(tmpdir(), "hostproof-"));
  onTestFinished(() => rmSync(path, { recursive: true, maxRetries: 5 }));
  return path;
}

/** A host for the current test, with patience for a loaded machine. Give `data` to open an earlier one's runs. */
export async function hostWith(options: object, data = folder()): Promise<Host> {
  const { limits } = options as HostOptions;
  const host = await createHost({ ...options, limits: { cancelTimeout: "60s", ...limits }, root: data, data });
  onTestFinished(host.close);
  return host;
}

/** Asserts a run's status, and that it broke no property. */
export function ended(status: Run["status"], run: Run): Run {
  expect(run.status, JSON.stringify([run.response, run.problems, run.waiting])).toBe(status);
  expect(run.properties.filter(({ verdict }) => verdict === "violated")).toEqual([]);
  return run;
}
