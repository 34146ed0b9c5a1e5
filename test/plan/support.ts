import type { Capability } from "../../src/common/capability.ts";
import { parseDocument } from "../../src/common/document.ts";
import type { Json, JsonObject } from "../../src/common/json.ts";
import { type Problem, ProblemError } from "../../src/common/problem.ts";
import type { GateAnswer, GateRequest } from "../../src/plan/evaluator-types.ts";
import { readPlan } from "../../src/plan/format.ts";
import type { Locate, Plan, PlanStep, Rule, Scope, StepResult } from "../../src/plan/types.ts";
import { createEvaluator } from "../../src/policy/evaluator.ts";

export function problemsOf(work: () => unknown): Problem[] {
  try {
    work();
    return [];
  } catch (error) {
    if (error instanceof ProblemError) return error.problems;
    throw error;
  }
}

export const said = (problems: (Problem | undefined)[]): string =>
  problems.map((problem) => `${problem?.code}: ${problem?.cause} ${problem?.remedy}`).join("\n");

export function planOf(text: string): { plan: Plan; locate: Locate } {
  const { value, locate } = parseDocument(text, "plan.yaml");
  return { plan: readPlan(value, locate), locate };
}

export function capability(id: string, more: Partial<Capability> = {}): Capability {
  const [entity = "", name = ""] = id.split("/");
  return {
    id,
    entity,
    name,
    protocol: "mcp",
    description: "",
    effect: "write",
    inputSchema: { type: "object" },
    ...more,
  };
}

export const completed = (output: Json, ...origins: string[]): StepResult => ({
  state: "COMPLETED",
  effect: "none",
  text: JSON.stringify(output),
  output,
  origins,
});

export function scopeOf(steps: Record<string, StepResult> = {}, more: Partial<Scope> = {}): Scope {
  const step = (id: string): StepResult | undefined => new Map(Object.entries(steps)).get(id);
  return {
    runId: "run-1",
    runStarted: Date.parse("2026-03-28T12:00:00Z"),
    author: "user",
    words: "",
    inputs: {},
    step,
    earlier: (name, id) => step(`${name}.${id}`),
    ...more,
  };
}

export function requestOf(step: Partial<PlanStep>, more: Partial<GateRequest> = {}): GateRequest {
  const call = step.call ?? "bank/transfer";
  const base = { id: "pay", capability: capability(call), scope: scopeOf(), actionId: "action-1", user: "ann" };
  return { ...base, step: { ...step, call }, modelInvolved: false, ...more };
}

export const gate = (rules: Rule[], args: JsonObject | string, more: Partial<GateRequest> = {}): GateAnswer =>
  createEvaluator(rules).gate(requestOf({ with: args }, more));
