import { expect } from "vitest";
import { type Json, parseJson, stringifyJson } from "../../src/common/json.ts";
import type { Problem } from "../../src/common/problem.ts";
import type { ConnectionContext, Exchange, Outcome } from "../../src/communication/types.ts";

export interface TestContext extends ConnectionContext {
  /** How often `onStale` was called. */
  stale: number;
  logs: string[];
  /** What the vault gives. A test may change them at any time. */
  secrets: { headers: Record<string, string>; env: Record<string, string>; state: Map<string, Json> };
}

export function testContext(overrides: Partial<ConnectionContext> = {}): TestContext {
  const secrets: TestContext["secrets"] = { headers: {}, env: {}, state: new Map() };
  const context: TestContext = {
    entity: "peer",
    outputBytesMax: 100_000,
    stale: 0,
    logs: [],
    secrets,
    vault: {
      headers: () => secrets.headers,
      env: () => secrets.env,
      read: (key) => structuredClone(secrets.state.get(key)),
      write: (key, value) =>
        void (value === undefined ? secrets.state.delete(key) : secrets.state.set(key, stored(value))),
    },
    onStale: () => void context.stale++,
    log: (line) => void context.logs.push(line),
    ...overrides,
  };
  return context;
}

export interface TestExchange extends Exchange {
  handles: Json[];
  progress: { message?: string; fraction?: number }[];
  doCancel(): void;
  doDrop(): void;
}

export function testExchange(): TestExchange {
  const [cancel, drop] = [new AbortController(), new AbortController()];
  const handles: Json[] = [];
  const progress: TestExchange["progress"] = [];
  return {
    cancel: cancel.signal,
    drop: drop.signal,
    handles,
    progress,
    onHandle: (handle) => void handles.push(stored(handle)),
    onProgress: (update) => void progress.push(update),
    doCancel: () => cancel.abort(),
    doDrop: () => drop.abort(),
  };
}

/** A value as it comes back from a journal. */
export const stored = (value: Json): Json => parseJson(stringifyJson(value));

export const never = new AbortController().signal;

/** Waits for a condition, with patience for a loaded machine. */
export const until = (condition: () => unknown): Promise<void> =>
  expect.poll(async () => Boolean(await condition()), { timeout: 60_000, interval: 10 }).toBe(true);

/** Asserts the kind of an outcome, and narrows it. */
export function as<K extends Outcome["kind"]>(kind: K, outcome: Outcome): Outcome & { kind: K } {
  expect(outcome.kind, JSON.stringify(outcome).slice(0, 1000)).toBe(kind);
  if ("problem" in outcome) expectProblem(outcome.problem);
  return outcome as Outcome & { kind: K };
}

export function expectProblem(problem: Problem): void {
  expect(problem.code).toMatch(/^[A-Z][A-Z0-9_]+$/);
  expect(problem.cause).not.toBe("");
  expect(problem.remedy).not.toBe("");
}
