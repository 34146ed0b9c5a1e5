import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { auditTrace, type Standards } from "../../src/inspect/traces/index.ts";

/** A span of a test. Times are milliseconds from the trace's start; `null` is no end. */
export interface Spec {
  name: string;
  at: [number, number | null];
  attributes?: Record<string, string | number | boolean>;
  kind?: "client" | "server";
  error?: string;
  service?: string;
  inside?: Spec[];
  /** Its span is left out, but not those inside it. */
  lost?: boolean;
}

export interface Flat extends Spec {
  trace: bigint;
  id: bigint;
  parent?: bigint;
  start: bigint;
  end?: bigint;
}

type More = Partial<Spec>;

const spec = (name: string, at: Spec["at"], attributes: Spec["attributes"], more: More): Spec => ({
  name,
  at,
  ...more,
  attributes: { ...attributes, ...more.attributes },
});

const argsOf = (args?: object) => args && { "gen_ai.tool.call.arguments": JSON.stringify(args) };

export const tool = (name: string, at: Spec["at"], args?: object, more: More = {}) =>
  spec(
    `execute_tool ${name}`,
    at,
    { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, ...argsOf(args) },
    more,
  );

export const mcp = (name: string, at: Spec["at"], more: More = {}) =>
  spec(
    `tools/call ${name}`,
    at,
    { "mcp.method.name": "tools/call", "gen_ai.tool.name": name },
    { kind: "client", ...more },
  );

export const agent = (name: string, at: Spec["at"], inside: Spec[] = [], more: More = {}) =>
  spec(
    `invoke_agent ${name}`,
    at,
    { "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name },
    { inside, ...more },
  );

export const a2a = (method: string, at: Spec["at"], task: string, state?: string, more: More = {}) =>
  spec(
    method,
    at,
    { "a2a.method.name": method, "a2a.task.id": task, ...(state && { "a2a.task.state": `TASK_STATE_${state}` }) },
    { kind: "client", ...more },
  );

export const request = (...inside: Spec[]) => agent("host", [0, 90_000], inside);

export const timeout = { error: "Request timed out" };

/** One trace for each list. Neighbouring ids differ only past 2^53, and spans come in the order in which they end. */
export function flatten(...traces: (Spec | Spec[])[]): Flat[] {
  const flat: Flat[] = [];
  let next = 0xfedc_ba98_7654_3200n;
  const nanos = (ms: number) => 1_790_000_000_000_001_000n + BigInt(ms * 1000) * 1000n;
  const add = (one: Spec, trace: bigint, parent?: bigint, service = "shop") => {
    const id = ++next;
    const [start, end] = one.at;
    for (const inner of one.inside ?? []) add(inner, trace, id, one.service ?? service);
    if (!one.lost)
      flat.push({
        service,
        ...one,
        trace,
        id,
        parent,
        start: nanos(start),
        end: end === null ? undefined : nanos(end),
      });
  };
  for (const [index, specs] of traces.entries())
    for (const one of [specs].flat()) add(one, (1n << 127n) + BigInt(index));
  return flat;
}

export function saved(content: string | Uint8Array): string {
  const folder = mkdtempSync(join(tmpdir(), "hostproof-traces-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const file = join(folder, "trace.json");
  writeFileSync(file, content);
  return file;
}

export const effects: Standards["overrides"] = [
  ["bank/transfer", { effect: "write" }],
  ["bank/balance", { effect: "read" }],
];

export async function audit(content: string | Uint8Array, standards: Partial<Standards> = {}) {
  const { report, graph } = await auditTrace(saved(content), {
    name: "host",
    policy: [],
    entities: [],
    overrides: effects,
    ...standards,
  });
  const faults = report.properties.filter(({ verdict }) => verdict === "violated" || verdict === "possible");
  return {
    ...report,
    graph,
    of: (id: string) => report.properties.find((property) => property.id === id),
    /** X4 only sums up the rules. */
    faults: faults.filter(({ id }) => id !== "X4").map(({ id, verdict }) => `${id} ${verdict}`),
  };
}
