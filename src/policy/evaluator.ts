import type { Capability } from "../common/capability.ts";
import { setOwn } from "../common/document-parts.ts";
import { isObject, type Json, type JsonObject } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import type { ApprovalNeed, Evaluated, Evaluator, GateAnswer, GateRequest } from "../plan/evaluator-types.ts";
import { explainError } from "../plan/expression/explain.ts";
import { evaluate, evaluateCondition } from "../plan/expression/interpret.ts";
import { isTemplate, parseBare, parseTemplate, soleExpression } from "../plan/expression/template.ts";
import { Meter } from "../plan/expression/values.ts";
import { Renderer } from "../plan/render.ts";
import { compileSchema } from "../plan/schema.ts";
import type { Origin, Rule } from "../plan/types.ts";
import { failed, ok, shorten } from "../plan/wording.ts";
import { checkAccess } from "./access.ts";
import { CallJudge } from "./call.ts";
import { binds, hashOf } from "./match.ts";

type Result = { output: Json; text: string };

function attempt<T>(where: string, work: () => T): Evaluated<T> {
  try {
    return ok(work());
  } catch (error) {
    return failed(explainError("EXPRESSION_FAILED", where, error));
  }
}

function inStep<T>(id: string, field: string, work: () => T): Evaluated<T> {
  try {
    return ok(work());
  } catch (error) {
    return failed({ ...explainError("EXPRESSION_FAILED", `In "${field}" of step "${id}"`, error), step: id });
  }
}

/** Evaluates a CEL condition, with or without `${{ }}`, over the given variables. */
export const holds = (expression: string, variables: JsonObject): Evaluated<boolean> =>
  attempt("In a condition", () => evaluateCondition(parseBare(expression), variables, new Meter()));

function misfit(schema: JsonObject, value: Json): string | undefined {
  const compiled = compileSchema(schema);
  return compiled.ok
    ? compiled.value(value)
    : compiled.problem.cause.replace(/^The|\.$/g, (end) => (end === "." ? "" : "the"));
}

function checkArguments({ id, inputSchema }: Capability, args: JsonObject): Problem | undefined {
  const isSelfDescribed = (id === "host/extract" || id === "host/ask") && isObject(args.schema);
  const own = isSelfDescribed ? compileSchema(args.schema as JsonObject) : undefined;
  if (own && !own.ok) return own.problem;
  const wrong = misfit(inputSchema, args);
  if (wrong === undefined) return undefined;
  return {
    code: "ARGUMENTS_INVALID",
    cause: `The arguments do not fit ${id}: ${wrong}.`,
    remedy: 'Correct "with", or the step or input that the value comes from.',
  };
}

function approvalsOf({ capability, modelInvolved }: GateRequest, byRules: ApprovalNeed[]): ApprovalNeed[] {
  // An approval that the requester may give already shows them the call.
  const isAsked = byRules.some(({ by, notRequester }) => !by && !notRequester);
  if (!modelInvolved || capability.effect === "read" || isAsked) return byRules;
  return [{ id: "model", why: `A model had a part in this plan, and ${capability.id} is not a read.` }, ...byRules];
}

const stop = (kind: "error" | "refused", { id }: GateRequest, problem: Problem): GateAnswer => ({
  evaluation: { kind },
  problem: { ...problem, step: id },
});

function gate(rules: readonly Rule[], request: GateRequest): GateAnswer {
  const { id, step, capability, scope, user } = request;
  const renderer = new Renderer(scope, new Meter());
  const condition = step.if;
  if (condition !== undefined) {
    const runs = inStep(id, "if", () => renderer.condition(condition));
    if (!runs.ok) return stop("error", request, runs.problem);
    if (!runs.value) return { evaluation: { kind: "skip" } };
  }

  const ids = step.call === capability.id ? [step.call] : [capability.id, step.call];
  for (const called of ids) {
    const denial = checkAccess(rules, called, request);
    if (denial) return stop("refused", request, denial);
  }

  const rendered = inStep(id, "with", () => renderer.arguments(step.with));
  if (!rendered.ok) return stop("error", request, rendered.problem);
  const { value: args, parts } = rendered.value;
  if (capability.idempotencyArg !== undefined) {
    setOwn(args, capability.idempotencyArg, request.actionId);
    parts.set(capability.idempotencyArg, { value: request.actionId, origins: [] });
  }
  const origins: Record<string, Origin[]> = {};
  for (const [name, part] of parts) setOwn(origins, name, part.origins);
  const wrong = checkArguments(capability, args);
  if (wrong) return { ...stop("error", request, wrong), args, origins };

  const call = { id: capability.id, capability, args: rendered.value, user, runId: scope.runId };
  const judge = new CallJudge(rules, call, new Meter());
  const refusal = judge.judge(rules.filter((rule) => binds(rule, ids)));
  if (refusal) return { ...stop("refused", request, refusal), args, origins };
  const approvals = approvalsOf(request, judge.approvals);
  const needed = approvals.map((need) => need.id);
  return {
    evaluation: { kind: "ready", args: hashOf(args), approvals: needed, amounts: judge.amounts },
    args,
    origins,
    approvals,
  };
}

function accept({ id, step, capability, scope }: GateRequest, args: JsonObject, result: Result): Problem | undefined {
  const schema = capability.id === "host/extract" ? args.schema : capability.outputSchema;
  const wrong = isObject(schema) ? misfit(schema, result.output) : undefined;
  if (wrong !== undefined) {
    return {
      code: "OUTPUT_INVALID",
      cause: `The result of ${capability.id} breaks its output schema: ${wrong}.`,
      remedy: "Check what it returned. If the schema is wrong, set outputSchema under capabilities.",
      step: id,
    };
  }
  const { expect } = step;
  if (expect === undefined) return undefined;
  const own = { output: result.output, text: result.text, args };
  const met = inStep(id, "expect", () => new Renderer(scope, new Meter()).condition(expect, own));
  if (!met.ok) return { ...met.problem, code: "EXPECT_FAILED" };
  if (met.value) return undefined;
  return {
    code: "EXPECT_FAILED",
    cause: `The result of ${capability.id} does not meet \`${shorten(expect)}\`.`,
    remedy: "Check what it returned before you run the step again.",
    step: id,
  };
}

/** Fills in a template of the config, which has plain variables and no origins. */
function fill(template: Json, variables: JsonObject, meter: Meter): Json {
  if (Array.isArray(template)) return template.map((item) => fill(item, variables, meter));
  if (isObject(template)) {
    return Object.fromEntries(Object.entries(template).map(([key, item]) => [key, fill(item, variables, meter)]));
  }
  if (!isTemplate(template)) return template;
  const parts = parseTemplate(template);
  const sole = soleExpression(parts);
  if (sole) return evaluate(sole, variables, meter);
  const values = parts.map((part) => (typeof part === "string" ? part : evaluate(part, variables, meter)));
  return values.map((value) => (typeof value === "string" ? value : JSON.stringify(value))).join("");
}

export function createEvaluator(rules: readonly Rule[]): Evaluator {
  return {
    items: (id, step, scope) => inStep(id, "each", () => new Renderer(scope, new Meter()).items(step.each ?? [])),
    gate: (request) => gate(rules, request),
    accept,
    reconcileArgs: ({ id, reconcile }, args) =>
      attempt(`In the reconcile of ${id}`, () => fill(reconcile?.with ?? {}, { args }, new Meter()) as JsonObject),
    reconciled({ reconcile }, args, { output, text }) {
      const done = reconcile && holds(reconcile.doneIf, { args, output, text });
      return done?.ok === true && done.value;
    },
    output: (template, scope) =>
      attempt('In "output" of the plan', () => new Renderer(scope, new Meter()).render(template).value),
  };
}
