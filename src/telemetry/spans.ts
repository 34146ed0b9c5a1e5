// A journal as spans in OpenTelemetry's GenAI conventions. They hold no argument, output, request or peer's words.

import { entityOf } from "../common/capability.ts";
import type { Entry, Start } from "../journal/entry.ts";
import { afterOf, needsOf } from "../journal/parts.ts";
import { problemOf } from "../journal/reasons.ts";
import { RunRecord, type TaskRecord, targetOf } from "../journal/record.ts";
import { effectOf } from "../journal/results.ts";
import { nameOf, problemsOfRequest } from "../journal/view.ts";
import { hasParts } from "../kernel/task.ts";
import { HOST, type Move, type Target, type TaskMove } from "../kernel/vocabulary.ts";
import { actionIdOf } from "../orchestrator/ledger/keys.ts";
import type { Usage } from "../plan/request.ts";
import { spanIdOf, traceOf } from "./context.ts";

type Attributes = Record<string, string | number | boolean | string[] | undefined>;

export interface Span {
  name: string;
  kind: "internal" | "server" | "client";
  traceId: string;
  spanId: string;
  parentId?: string;
  /** Microseconds since 1970. */
  startUs: number;
  endUs: number;
  /** `error.type` is set on a span that failed. */
  attributes: Attributes;
  events: { name: string; timeUs: number; attributes?: Attributes }[];
}

/** A sub-task's span, and what its next attempt will be. */
interface StepSpans {
  span: Span;
  target: number;
  argsHash?: string;
  /** The one in progress. */
  attempt?: Span;
}

/** By the prefix of a model's name, as the conventions call them. */
const providers = new Map(
  Object.entries({
    openai: "openai",
    anthropic: "anthropic",
    google: "gcp.gemini",
    azure: "azure.ai.openai",
    bedrock: "aws.bedrock",
    vertex: "gcp.vertex_ai",
    ollama: "ollama",
  }),
);

class SpanWriter {
  readonly #spans: Span[] = [];
  readonly #record: RunRecord;
  readonly #traceId: string;
  readonly #root: Span;
  /** By sub-task. */
  readonly #steps = new Map<number, StepSpans>();
  #planning?: Span;
  #tokensBefore = 0;
  #nowUs: number;

  constructor(start: Start, startedAt: number) {
    const { traceId, parentId } = traceOf(start);
    const { run, host = "hostproof", delegation } = start;
    this.#record = new RunRecord(start, startedAt);
    this.#traceId = traceId;
    this.#nowUs = startedAt * 1000;
    this.#root = this.#open(["run"], parentId, `invoke_agent ${host}`, delegation ? "server" : "internal", {
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.provider.name": "hostproof",
      "gen_ai.agent.name": host,
      "gen_ai.conversation.id": start.session,
      "user.id": start.user,
      "hostproof.run.id": run,
      "hostproof.delegation.chain": delegation?.chain.map((party) => party.host),
    });
  }

  #open(
    place: (string | number)[],
    parentId: string | undefined,
    name: string,
    kind: Span["kind"],
    attributes: Attributes,
  ): Span {
    const ids = { traceId: this.#traceId, spanId: spanIdOf(this.#record.start.run, ...place), parentId };
    const span = { name, kind, ...ids, startUs: this.#nowUs, endUs: this.#nowUs, attributes, events: [] };
    this.#spans.push(span);
    return span;
  }

  #mark(span: Span, name: string, attributes?: Attributes): void {
    span.events.push({ name, timeUs: this.#nowUs, attributes });
    span.endUs = this.#nowUs;
  }

  hear(entry: Entry): void {
    const { event, moves } = entry;
    this.#record.add(entry);
    if (entry.facts?.usage) this.#modelWorked(entry, entry.facts.usage);
    if (event.type === "evaluated" && event.evaluation.kind === "ready") {
      const step = this.#steps.get(event.task);
      if (step) step.argsHash = event.evaluation.args;
    }
    for (const move of moves) {
      // The journal counts milliseconds. A microsecond for each move keeps their order for whoever audits the spans.
      this.#nowUs = Math.max(this.#nowUs + 1, entry.at * 1000);
      if ("task" in move && move.task !== undefined && move.task !== HOST) this.#moveOfTask(move as TaskMove);
      else this.#moveOfHost(move, entry.seq);
    }
  }

  /** The journal has one entry for a piece of a model's work, so its retries and repairs of a value are one span. */
  #modelWorked({ event, seq, at }: Entry, { model: label, input, output, cached, cost }: Usage): void {
    const attempt = event.type === "returned" ? this.#steps.get(event.task)?.attempt : undefined;
    const [prefix = "", ...rest] = label.split(":");
    const provider = providers.get(prefix);
    const model = provider ? rest.join(":") : label;
    const span = this.#open(
      ["model", seq],
      (attempt ?? this.#planning ?? this.#root).spanId,
      `chat ${model}`,
      "client",
      {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": provider ?? "openai_compatible",
        "gen_ai.request.model": model,
        "gen_ai.usage.input_tokens": input,
        "gen_ai.usage.output_tokens": output,
        "gen_ai.usage.cache_read.input_tokens": cached,
        "hostproof.cost": cost,
      },
    );
    span.startUs = attempt?.startUs ?? this.#nowUs;
    span.endUs = this.#nowUs = Math.max(this.#nowUs + 1, at * 1000);
  }

  #moveOfHost(move: Move, seq: number): void {
    const { start, tokens } = this.#record;
    this.#mark(this.#root, move.type);
    if (this.#planning && (move.type === "dag" || move.type === "aggregate")) {
      this.#planning.endUs = this.#nowUs;
      this.#planning.attributes["hostproof.tokens"] = tokens - this.#tokensBefore;
      this.#planning = undefined;
    }
    if (move.type !== "request" && move.type !== "replan") return;
    this.#tokensBefore = tokens;
    this.#planning = this.#open(["plan", seq], this.#root.spanId, `plan ${start.host ?? "hostproof"}`, "internal", {
      "gen_ai.operation.name": "plan",
    });
  }

  #moveOfTask(move: TaskMove): void {
    const task = this.#record.tasks[move.task] as TaskRecord;
    const step = this.#steps.get(move.task) ?? this.#openStep(task);
    const { attempt } = step;
    if (move.type === "aim") step.target = move.target;
    else if (move.type === "invoke" && !hasParts(task.spec)) step.attempt = this.#openAttempt(task, step, move.attempt);
    else if (move.type === "ask") this.#mark(attempt ?? step.span, "wait", { "hostproof.wait": move.wait });
    else if (move.type === "send" && attempt) this.#mark(attempt, move.exchange);
    else if (move.type === "result" && attempt) {
      this.#mark(attempt, "result", { "hostproof.reply": move.reply });
      attempt.attributes["hostproof.reply"] = move.reply;
    } else if (move.type === "enter") {
      if (attempt) this.#closeAttempt(attempt, task, move);
      step.attempt = undefined;
      this.#mark(step.span, move.state);
    }
  }

  #openStep(task: TaskRecord): StepSpans {
    // Named once the run has ended, since a replan renames the steps of the first plan.
    const step = { span: this.#open(["step", task.index], this.#root.spanId, "", "internal", {}), target: 0 };
    this.#steps.set(task.index, step);
    return step;
  }

  #openAttempt(task: TaskRecord, step: StepSpans, attempt: number): Span {
    const { capability, protocol, effect, keyed } = task.spec.targets[step.target] as Target;
    const entity = entityOf(capability);
    const tool = capability.slice(entity.length + 1);
    const isAgent = protocol === "a2a";
    const kind = protocol === "host" || protocol === "function" ? "internal" : "client";
    const name = isAgent ? `invoke_agent ${entity}` : `execute_tool ${tool}`;
    return this.#open(["attempt", task.index, attempt], step.span.spanId, name, kind, {
      ...(isAgent
        ? { "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": entity, "gen_ai.provider.name": "a2a" }
        : { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool }),
      "gen_ai.tool.call.id": actionIdOf(this.#record.start.run, task.index, step.target),
      "mcp.method.name": protocol === "mcp" ? "tools/call" : undefined,
      "hostproof.capability": capability,
      "hostproof.protocol": protocol,
      "hostproof.effect": effect,
      "hostproof.keyed": keyed,
      "hostproof.attempt": attempt,
      "hostproof.args.hash": step.argsHash,
    });
  }

  #closeAttempt(span: Span, task: TaskRecord, { state, cause, effect }: Extract<TaskMove, { type: "enter" }>): void {
    span.endUs = this.#nowUs;
    if (state === "COMPLETED") return;
    const { attributes } = span;
    const reply = attributes["hostproof.reply"];
    attributes["error.type"] = problemOf({ ...task, cause: cause ?? "failed", state: "IN_PROGRESS" })?.code;
    if (reply === "rejected" || reply === "reported") attributes["hostproof.failure"] = reply;
    else if (effect === "unknown" || attributes["hostproof.effect"] === "read")
      attributes["hostproof.failure"] = reply === "nothing-ran" && effect !== "unknown" ? reply : "unknown";
    else attributes["hostproof.failure"] = "nothing-ran"; // By the transport's proof, or by a person's word.
  }

  finish(): Span[] {
    const record = this.#record;
    const { status, plans, verdicts = [] } = record;
    for (const [index, { span }] of this.#steps) describeStep(span, record, record.tasks[index] as TaskRecord);
    const stepOf = new Map(
      [...this.#steps.values()].map(({ span }) => [span.spanId, span.attributes["hostproof.step"]]),
    );
    for (const span of this.#spans) span.attributes["hostproof.step"] ??= stepOf.get(span.parentId ?? "");
    const failed = status === "failed" || status === "declined";
    Object.assign(this.#root.attributes, {
      "gen_ai.workflow.name": plans.at(-1)?.proposal.plan.name,
      "error.type": failed ? (problemsOfRequest(record)[0]?.code ?? "STEP_FAILED") : undefined,
      "hostproof.run.status": status,
      "hostproof.tokens": record.tokens,
      "hostproof.violated": verdicts.filter(({ verdict }) => verdict === "violated").map(({ id }) => id),
    });
    this.#root.endUs = this.#nowUs;
    return this.#spans;
  }
}

function describeStep(span: Span, record: RunRecord, task: TaskRecord): void {
  const { state } = task;
  const names = (parents: TaskRecord[]): string[] => parents.map((parent) => nameOf(record, parent));
  span.name = `step ${nameOf(record, task)}`;
  span.attributes = {
    "hostproof.step": nameOf(record, task),
    "hostproof.step.call": targetOf(task).capability,
    "hostproof.step.state": state,
    "hostproof.step.history": task.history,
    "hostproof.step.effect": effectOf(task),
    "hostproof.step.attempts": task.attempts,
    "hostproof.step.needs": names(needsOf(task)),
    "hostproof.step.after": names(afterOf(task)),
    "hostproof.step.items": task.items?.length,
    "hostproof.step.cause": task.cause,
    "error.type": state === "ERROR" ? problemOf(task)?.code : undefined,
  };
}

/** The run's span comes first. Under it are its planning and its steps, and under each step its attempts. */
export function spansOf(entries: readonly Entry[]): Span[] {
  const first = entries[0] as Entry;
  const writer = new SpanWriter(first.facts?.start as Start, first.at);
  for (const entry of entries) writer.hear(entry);
  return writer.finish();
}
