import type { Problem } from "../common/problem.ts";
import { inOneGo, type Pausable } from "../common/slices.ts";
import { didYouMean } from "../common/suggest.ts";
import { documentLimits } from "../limits/plan.ts";
import type { Reference } from "./expression/analyze.ts";
import { checkNames, explainError } from "./expression/explain.ts";
import type { Expression } from "./expression/parse.ts";
import { type Path, parseTemplate, soleExpression } from "./expression/template.ts";
import { findCycle, sortTopologically } from "./graph.ts";
import { resultVariables, type Site, visitOutput, visitStep } from "./sites.ts";
import type { DagNode, Locate, Plan, PlanStep, TaskDag } from "./types.ts";
import { listOf } from "./wording.ts";

const stepFields = ["state", "effect", "text", "output", "files", "http"];
const everywhere = ["steps", "inputs", "earlier", "run"];
const perItem = [...everywhere, "item", "index"];

function variablesAt(step: PlanStep | undefined, field: string | number | undefined): string[] {
  const variables = step?.each !== undefined && field !== "each" ? perItem : everywhere;
  return field === "expect" ? [...variables, ...resultVariables] : variables;
}

const whereOf = ({ id, path }: Site): string =>
  `In "${path.join(".")}" of ${id === undefined ? "the plan" : `step "${id}"`}`;

class Builder {
  readonly problems: Problem[] = [];
  readonly #plan: Plan;
  readonly #locate: Locate | undefined;
  readonly #positions = new Map<string, number>();
  /** The steps that the step in hand refers to. */
  #referred: number[] = [];

  constructor(plan: Plan, ids: string[], locate: Locate | undefined) {
    this.#plan = plan;
    this.#locate = locate;
    for (const id of ids) this.#positions.set(id, this.#positions.size);
  }

  /** The problem is made only if it will be shown: a near miss takes a search of every name. */
  report(id: string | undefined, path: Path, make: () => Problem): void {
    if (this.problems.length >= documentLimits.problems) return;
    const place = id === undefined ? this.#locate?.(path) : { step: id, ...this.#locate?.(["steps", id, ...path]) };
    this.problems.push({ ...make(), ...place });
  }

  node(id: string, step: PlanStep): DagNode {
    this.#referred = [];
    visitStep(id, step, this.#expression, this.#unparsed);
    if (typeof step.with === "string") this.#checkWhole(id, step.with);
    const needs = this.#listed(id, step, "needs");
    if (step.after === undefined) return { id, step, needs: distinct(needs.concat(this.#referred)), after: [] };
    // A step listed under both must complete, which is the stronger demand.
    const after = new Set(this.#listed(id, step, "after"));
    for (const position of needs) after.delete(position);
    const implied = this.#referred.filter((position) => !after.has(position));
    return { id, step, needs: distinct(needs.concat(implied)), after: [...after] };
  }

  output(): void {
    visitOutput(this.#plan, this.#expression, this.#unparsed);
  }

  #listed(id: string, step: PlanStep, field: "needs" | "after"): number[] {
    const positions: number[] = [];
    step[field]?.forEach((name, index) => {
      const position = this.#position(name, { id, path: [field, index] });
      if (position !== undefined) positions.push(position);
    });
    return positions;
  }

  #position(name: string, site: Site): number | undefined {
    const position = this.#positions.get(name);
    if (position !== undefined) return position;
    this.#wrong(site, "PLAN_UNKNOWN_STEP", `there is no step "${name}"`, () => {
      const others = [...this.#positions.keys()].filter((id) => id !== site.id);
      const known = others.length > 0 ? `Name one of the plan's steps: ${listOf(others)}.` : "Add that step.";
      return known + didYouMean(name, others);
    });
    return undefined;
  }

  #wrong(site: Site, code: string, clause: string, remedy: () => string): void {
    this.report(site.id, site.path, () => ({ code, cause: `${whereOf(site)}, ${clause}.`, remedy: remedy() }));
  }

  #checkWhole(id: string, text: string): void {
    try {
      if (soleExpression(parseTemplate(text.trim()))) return;
    } catch {
      // Already reported, with the step's other expressions.
      return;
    }
    const remedy = "Write a mapping such as { text: ... }, or one ${{ }} that gives a mapping.";
    this.#wrong({ id, path: ["with"] }, "PLAN_ARGUMENTS", "there is text where arguments belong", () => remedy);
  }

  readonly #unparsed = (error: unknown, site: Site): void => {
    this.report(site.id, site.path, () => explainError("PLAN_EXPRESSION", whereOf(site), error, "is not valid"));
  };

  readonly #expression = (expression: Expression, site: Site): void => {
    try {
      checkNames(expression, variablesAt(site.step, site.path[0]));
    } catch (error) {
      this.#unparsed(error, site);
    }
    for (const reference of expression.references) {
      if (reference.root === "steps") this.#stepReference(reference, site);
      else if (reference.root === "inputs") this.#inputReference(reference, site);
      else if (reference.root === "earlier") this.#earlierReference(reference, site);
    }
  };

  #stepReference({ path: [name, field] }: Reference, site: Site): void {
    if (typeof name !== "string") {
      const remedy = "Name the step, as in steps.ID.output: the order of the steps follows from such names.";
      this.#wrong(site, "PLAN_REFERENCE", "steps is used whole or with a computed name", () => remedy);
    } else if (name === site.id) {
      const remedy = site.path[0] === "expect" ? "In expect, write output or text alone." : "Refer to an earlier step.";
      this.#wrong(site, "PLAN_CYCLE", `the step refers to itself (${name} -> ${name})`, () => remedy);
    } else {
      const position = this.#position(name, site);
      if (position !== undefined) this.#referred.push(position);
      if (field !== undefined && field !== null) this.#stepField(`steps.${name}`, String(field), site);
    }
  }

  #stepField(step: string, field: string, site: Site): void {
    if (stepFields.includes(field)) return;
    this.#wrong(site, "PLAN_UNKNOWN_FIELD", `${step} has no field "${field}"`, () => {
      const near = didYouMean(field, stepFields) || ` A field of its result is ${step}.output.${field}.`;
      return `A step has ${stepFields.join(", ")}.${near}`;
    });
  }

  #inputReference({ path: [name] }: Reference, site: Site): void {
    const inputs = this.#plan.inputs ?? {};
    if (name === undefined || name === null || Object.hasOwn(inputs, name)) return;
    const remedy = (): string => `Declare it under inputs.${didYouMean(String(name), Object.keys(inputs))}`;
    this.#wrong(site, "PLAN_UNKNOWN_INPUT", `there is no input "${name}"`, remedy);
  }

  #earlierReference({ path: [name, step, field] }: Reference, site: Site): void {
    if (typeof name !== "string" || typeof step !== "string") {
      const remedy = "Write earlier.NAME.STEP.output, as in earlier.r1.search.output.";
      this.#wrong(site, "PLAN_REFERENCE", "earlier does not name a request and a step", () => remedy);
    } else if (field !== undefined && field !== null) this.#stepField(`earlier.${name}.${step}`, String(field), site);
  }
}

const distinct = (positions: number[]): number[] => (positions.length < 2 ? positions : [...new Set(positions)]);

/** Resolves a plan's edges and checks its expressions, in time linear in its size. With problems, the DAG must not run. */
export const buildDag = (plan: Plan, locate?: Locate): { dag: TaskDag; problems: Problem[] } =>
  inOneGo(buildingDag(plan, locate));

export function* buildingDag(plan: Plan, locate?: Locate): Pausable<{ dag: TaskDag; problems: Problem[] }> {
  const ids = Object.keys(plan.steps);
  const builder = new Builder(plan, ids, locate);
  const nodes: DagNode[] = [];
  for (const id of ids) yield void nodes.push(builder.node(id, plan.steps[id] as PlanStep));
  builder.output();
  const order = sortTopologically(nodes);
  if (order.length < nodes.length) {
    const loop = findCycle(nodes, order).map((position) => ids[position] as string);
    builder.report(loop[0], [], () => ({
      code: "PLAN_CYCLE",
      cause: `These steps wait on each other, so none can start: ${listOf([...loop, ...loop.slice(0, 1)], " -> ")}.`,
      remedy: "Drop one of these dependencies. Each comes from needs, after or a reference to the next step.",
    }));
  }
  return { dag: { plan, nodes }, problems: builder.problems };
}
