import type { Capability } from "../common/capability.ts";
import { setOwn } from "../common/document-parts.ts";
import { isFileValue } from "../common/file.ts";
import { isObject, type Json, type JsonObject, textOf } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import { admitArguments } from "../plan/check-arguments.ts";
import { resultMisfit } from "../plan/check-result.ts";
import type { Evaluated, Evaluator, GateAnswer, GateRequest } from "../plan/evaluator-types.ts";
import { explainError } from "../plan/expression/explain.ts";
import { evaluate, evaluateCondition } from "../plan/expression/interpret.ts";
import { isTemplate, parseBare, parseTemplate, soleExpression } from "../plan/expression/template.ts";
import { Meter, spliced } from "../plan/expression/values.ts";
import { traceGiven } from "../plan/given.ts";
import { isHostCall } from "../plan/host-steps.ts";
import { unionOf } from "../plan/origins.ts";
import { holdsFile, Renderer } from "../plan/render.ts";
import { compileFirstError, compileSchema, misfitOf } from "../plan/schema.ts";
import { replaceArgument } from "../plan/series.ts";
import { wakeTime } from "../plan/sleep.ts";
import type { CallResult, Origin, PlanStep, Rule, Sourced } from "../plan/types.ts";
import { failed, ok, shorten } from "../plan/wording.ts";
import { checkAccess } from "./access.ts";
import { approvalsOf, refuseSteered } from "./approvals.ts";
import { CallJudge } from "./call.ts";
import { binds, hashOf } from "./match.ts";
import { steeringOf, steeringOfFlow } from "./steering.ts";

function attempt<T>(where: string, work: () => T): Evaluated<T> {
  try {
    return ok(work());
  } catch (error) {
    return failed(explainError("EXPRESSION_FAILED", where, error));
  }
}

export function inStep<T>(id: string, field: string, work: () => T): Evaluated<T> {
  try {
    return ok(work());
  } catch (error) {
    return failed({ ...explainError("EXPRESSION_FAILED", `In "${field}" of step "${id}"`, error), step: id });
  }
}

/** Evaluates a CEL condition, with or without `${{ }}`, over the given variables. */
export const holds = (expression: string, variables: JsonObject): Evaluated<boolean> =>
  attempt("In a condition", () => evaluateCondition(parseBare(expression), variables, new Meter()));

/** The arguments as they are to be sent, and what keeps them from it. */
function checkArguments(
  { capability, scope }: GateRequest,
  given: JsonObject,
): { args: JsonObject; problem?: Problem } {
  const { id, inputSchema } = capability;
  if (isHostCall(id) && id !== "host/value" && holdsFile(given, scope)) {
    const cause = `${id} takes text, and was given a file, of which it would see only the name and size.`;
    const remedy = "Have a tool turn the file into text, and pass that step's result.";
    return { args: given, problem: { code: "ARGUMENTS_INVALID", cause, remedy } };
  }
  const isSelfDescribed = (id === "host/extract" || id === "host/ask") && isObject(given.schema);
  const own = isSelfDescribed ? compileSchema(given.schema as JsonObject) : undefined;
  if (own && !own.ok) return { args: given, problem: own.problem };
  const { args, wrong } = admitArguments(given, inputSchema, (hash) => scope.hasFile?.(hash) ?? false);
  const wake = wrong === undefined && id === "host/sleep" ? wakeTime(args, 0) : 0;
  if (typeof wake !== "number")
    return {
      args,
      problem: { code: "ARGUMENTS_INVALID", cause: `It cannot sleep: ${wake.clause}.`, remedy: wake.remedy },
    };
  if (wrong === undefined) return { args };
  const remedy = 'Correct "with", or the step or input that the value comes from.';
  return { args, problem: { code: "ARGUMENTS_INVALID", cause: `The arguments do not fit ${id}: ${wrong}.`, remedy } };
}

/**
 * A written plan's key is kept, and so is that of the gateway's caller, who may have sent it to the peer by another way.
 * A planning model's is replaced: it may give a new one for the same call, or one that it has used before.
 */
function isOwnKey({ given, scope }: GateRequest, key: Sourced | undefined): boolean {
  if (key === undefined || key.value === null || key.value === "") return false;
  return given !== undefined || (scope.author === "user" && !key.origins.includes("model"));
}

const stop = (kind: "error" | "refused", { id }: GateRequest, problem: Problem): GateAnswer => ({
  evaluation: { kind },
  problem: { ...problem, step: id },
});

/** The origins of what decides, at this step and above it, whether it runs and whether what needs it does. */
function decidersOf(
  { step, scope, deciders = [] }: Pick<GateRequest, "step" | "scope" | "deciders">,
  each?: PlanStep["each"],
): Origin[] {
  // A `with` that is one expression also decides which arguments there are, and may leave them all to their defaults.
  const shape = typeof step.with === "string" ? [step.with] : undefined;
  const sources = [step.if, each, step.expect, step.until, shape].filter((source) => source !== undefined);
  if (sources.length === 0) return deciders;
  const renderer = new Renderer(scope, new Meter());
  // One that cannot be read stops its step, and says why, when it is evaluated.
  const own = attempt("", () => sources.map((source) => renderer.originsOf(source)));
  return own.ok ? unionOf([deciders, ...own.value]) : deciders;
}

function gate(rules: readonly Rule[], request: GateRequest): GateAnswer {
  const deciders = decidersOf(request);
  const answer = judgeCall(rules, request, deciders);
  answer.steering ??= steeringOfFlow(deciders);
  return answer;
}

function judgeCall(rules: readonly Rule[], request: GateRequest, deciders: Origin[]): GateAnswer {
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

  const rendered = request.given
    ? ok(traceGiven(request.given.args, request.given.matches, capability.inputSchema))
    : inStep(id, "with", () => renderer.arguments(step.with));
  if (!rendered.ok) return stop("error", request, rendered.problem);
  const { value: given, parts } = rendered.value;
  for (const [name, value] of request.paged ?? []) replaceArgument(rendered.value, name, value, capability);
  const hasOwnKey = capability.idempotencyArg !== undefined && isOwnKey(request, parts.get(capability.idempotencyArg));
  if (capability.idempotencyArg !== undefined && !hasOwnKey) {
    setOwn(given, capability.idempotencyArg, request.actionId);
    parts.set(capability.idempotencyArg, { value: request.actionId, origins: [] });
  }
  const { args, problem: wrong } = checkArguments(request, given);
  const origins: Record<string, Origin[]> = {};
  for (const [name, part] of parts) if (Object.hasOwn(args, name)) setOwn(origins, name, part.origins);
  const traced = { capability, args: rendered.value, words: scope.words, seen: scope.seen };
  const steering = steeringOf(traced, deciders, request.isTrusted ?? (() => false));
  if (wrong) return { ...stop("error", request, wrong), args, origins, steering };

  const call = {
    id: capability.id,
    capability,
    args: { ...rendered.value, value: args },
    user,
    runId: scope.runId,
    runStarted: scope.runStarted,
  };
  const judge = new CallJudge(rules, call, new Meter());
  const binding = rules.filter((rule) => binds(rule, ids));
  const refusal = judge.judge(binding) ?? refuseSteered(rules, binding, capability, steering);
  if (refusal) return { ...stop("refused", request, refusal), args, origins, steering };
  const approvals = approvalsOf(
    { call: traced, steering, binding, modelInvolved: request.modelInvolved },
    judge.approvals,
  );
  const needed = approvals.map((need) => need.id);
  return {
    evaluation: { kind: "ready", args: hashOf(args), approvals: needed, amounts: judge.amounts },
    args,
    origins,
    approvals,
    steering,
    once: judge.once,
    hasOwnKey,
  };
}

/** What a condition on a call's own result can read. */
export const variablesOf = (args: JsonObject, { output, text, files = [], http }: CallResult): JsonObject => ({
  args,
  output,
  text,
  files,
  http: http ?? null,
});

function checkRefusal({ id, failedIf }: Capability, args: JsonObject, result: CallResult): Problem | undefined {
  if (failedIf === undefined) return undefined;
  const where = `${id} reported success, but in its "failedIf"`;
  const isRefused = attempt(where, () =>
    evaluateCondition(parseBare(failedIf), variablesOf(args, result), new Meter()),
  );
  // An error proves no refusal, so the call counts as having happened.
  if (!isRefused.ok) return isRefused.problem;
  if (!isRefused.value) return undefined;
  return {
    code: "CALL_REFUSED",
    cause: `${id} refused the call, as \`${shorten(failedIf)}\` shows: ${shorten(result.text || textOf(result.output), 300)}`,
    remedy: "Correct what its reply names, and then retry the run.",
  };
}

function checkOutput({ id, capability, plan }: GateRequest, args: JsonObject, result: CallResult): string | undefined {
  const { output, files } = result;
  if (capability.id === "host/extract")
    return isObject(args.schema) ? misfitOf(compileFirstError(args.schema), output) : undefined;
  // A schema describes a file's bytes, and not the value that stands for them.
  const isFile = isFileValue(output) && files?.some(({ hash }) => hash === output.hash);
  if (!capability.outputSchema || isFile) return undefined;
  // An item's id is its step's, and its position.
  return resultMisfit(capability.outputSchema, output, id.replace(/\[\d+\]$/, ""), plan);
}

function accept(request: GateRequest, args: JsonObject, result: CallResult): Problem | undefined {
  const { id, step, capability, scope } = request;
  const refusal = checkRefusal(capability, args, result);
  if (refusal) return { ...refusal, step: id };
  const wrong = checkOutput(request, args, result);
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
  const own = variablesOf(args, result);
  const met = inStep(id, "expect", () => new Renderer(scope, new Meter()).condition(expect, own));
  if (!met.ok) return { ...met.problem, code: "EXPECT_FAILED" };
  if (met.value) return undefined;
  return {
    code: "EXPECT_FAILED",
    cause: `The result of ${capability.id} does not meet \`${shorten(expect)}\`.`,
    remedy: "Check what it returned before you retry the run.",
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
  return values.map(spliced).join("");
}

export function createEvaluator(rules: readonly Rule[]): Evaluator {
  return {
    items: (id, step, scope) => inStep(id, "each", () => new Renderer(scope, new Meter()).items(step.each ?? [])),
    flow: (step, scope, deciders) => steeringOfFlow(decidersOf({ step, scope, deciders }, step.each)),
    gate: (request) => gate(rules, request),
    accept,
    reconcileArgs: ({ id, reconcile }, args) =>
      attempt(`In the reconcile of ${id}`, () => fill(reconcile?.with ?? {}, { args }, new Meter()) as JsonObject),
    reconciled({ reconcile }, args, result) {
      const done = reconcile && holds(reconcile.doneIf, variablesOf(args, result));
      return done?.ok === true && done.value;
    },
    output: (template, scope) =>
      attempt('In "output" of the plan', () => new Renderer(scope, new Meter()).output(template).value),
  };
}
