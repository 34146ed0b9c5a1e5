// Audits another system's trace against the host's properties and a policy.
import { allHold } from "../../logic/report.ts";
import type { Rule } from "../../plan/types.ts";
import { patternsOf } from "../../policy/rules.ts";
import { properties } from "../../verify/properties.ts";
import type { Finding, Inspection, PlainGraph } from "../report/types.ts";
import { requestOf } from "./calls.ts";
import { Catalog, type Known } from "./catalog.ts";
import { type Evidence, gather } from "./evidence.ts";
import { formatNames } from "./formats/index.ts";
import { Drawing } from "./graph.ts";
import { judgeDelegation } from "./judge/delegation.ts";
import { Ledger } from "./judge/ledger.ts";
import { judgeCancels, judgeTask } from "./judge/lifecycle.ts";
import { Repeats } from "./judge/repeats.ts";
import { judgeReplies, judgeResponses } from "./judge/responses.ts";
import { judgeRuns } from "./judge/runs.ts";
import { keeperOf } from "./policy/arguments.ts";
import { PolicyAudit } from "./policy/index.ts";
import { counted } from "./telling.ts";

/** What an audit takes from a config and its lock. */
export interface Standards extends Omit<Known, "patterns"> {
  name: string;
  policy: readonly Rule[];
}

export interface TraceReport extends Inspection {
  /** What was found in the file. A call counts once, however many spans it has. */
  read: { formats: string[]; traces: number; spans: number; calls: number; tasks: number; events: number };
}

function sourceOf({ formats }: Evidence, { traces, spans, calls, tasks, events }: TraceReport["read"]): string {
  const counts = [
    ...(formats.size > 1 || !formats.has("a2a")
      ? [counted(traces, "trace"), counted(spans, "span"), counted(calls, "call")]
      : []),
    ...(events > 0 ? [counted(events, "event")] : []),
    ...(tasks > 0 ? [counted(tasks, "task")] : []),
  ];
  return `Read as ${[...formats].map((format) => formatNames[format]).join(" and ")}: ${counts.join(", ")}.`;
}

/** Throws `ProblemError` if the file is of no known kind. */
export async function auditTrace(
  file: string,
  standards: Standards,
): Promise<{ report: TraceReport; graph: PlainGraph }> {
  const ledger = new Ledger();
  const policy = new PolicyAudit(standards.policy, standards.name, ledger);
  const known = { ...standards, patterns: standards.policy.flatMap(patternsOf) };
  const catalog = new Catalog(known);
  const evidence = await gather(file, keeperOf(standards.policy, known));
  const { formats, shelf, tasks, events } = evidence;
  const read = { formats: [...formats], traces: shelf.traces, spans: 0, calls: 0, tasks: tasks.all.size, events };

  const [repeats, drawing] = [new Repeats(ledger), new Drawing()];
  for (const trace of shelf.take()) {
    read.spans += trace.parents.size;
    const request = requestOf(trace, catalog);
    read.calls += request.calls.length;
    judgeResponses(request, ledger);
    judgeDelegation(request, ledger);
    judgeCancels(request, tasks, ledger);
    judgeRuns(request, ledger);
    repeats.hear(request);
    policy.hear(request, evidence, catalog);
    drawing.spans(request.nodes);
  }
  judgeReplies(tasks, ledger);
  for (const task of tasks.all.values()) {
    judgeTask(task, ledger);
    drawing.task(task);
  }

  if (evidence.isDamaged) ledger.doubtAll();
  const rules = policy.findings(file);
  const hosts = properties.flatMap(({ id, formula, meaning, printed }): Finding[] => {
    const property = { id, formula, title: meaning, ...(printed && { amended: true }) };
    return id === "X4" ? [{ ...property, ...policy.summary() }] : ledger.findingsOf(property, file);
  });
  const findings = [...hosts, ...rules];
  const assumptions = read.calls > 0 ? ["one trace is one request, and each call that was made has a span."] : [];
  const report = {
    holds: allHold(findings),
    states: 0,
    source: sourceOf(evidence, read),
    read,
    properties: findings,
    assumptions,
  };
  return { report: { ...report, problems: evidence.problems }, graph: drawing.graph() };
}
