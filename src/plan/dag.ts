import type { Problem } from "../common/problem.ts";
import { inOneGo, type Pausable } from "../common/slices.ts";
import { didYouMean } from "../common/suggest.ts";
import { documentLimits } from "../limits/plan.ts";
import { blockOf, blockWithin, findStep, loopAround, nameIn, type Placed } from "./blocks.ts";
import type { Reference } from "./expression/analyze.ts";
import { checkNames, explainError } from "./expression/explain.ts";
import type { Expression } from "./expression/parse.ts";
import { parseTemplate, soleExpression } from "./expression/template.ts";
import { findCycle, sortTopologically } from "./graph.ts";
import { ownResultFields, placeOf, resultVariables, type Site, visitOutput, visitStep } from "./sites.ts";
import type { Block, DagNode, Locate, Plan, PlanStep, TaskDag } from "./types.ts";
import { listOf } from "./wording.ts";

const stepFields = ["state", "effect", "text", "output", "files", "http", "items"];
const everywhere = ["steps", "inputs", "earlier", "run"];
const perItem = [...everywhere, "item", "index"];

function variablesAt({ block, step, path: [field] }: Site): string[] {
  const hasItem = (step?.each !== undefined && field !== "each") || loopAround(block) !== undefined;
  const variables = hasItem ? perItem : everywhere;
  return step && ownResultFields.includes(field) ? [...variables, ...resultVariables] : variables;
}

function whereOf({ block, id = "", path }: Site): string {
  const name = id ? block.prefix + id : block.prefix.slice(0, -1);
  return `In "${path.join(".")}" of ${name ? `step "${name}"` : "the plan"}`;
}

/** The steps that one step waits for, by id. Some may lie outside its block. */
interface Edges {
  needs: Set<string>;
  after: Set<string>;
}

const noEdges = (): Edges => ({ needs: new Set(), after: new Set() });

class Builder {
  readonly problems: Problem[] = [];
  readonly #locate: Locate | undefined;
  /** The steps that the step or output in hand refers to. */
  #referred: string[] = [];

  constructor(locate: Locate | undefined) {
    this.#locate = locate;
  }

  /** The problem is made only if it will be shown: a near miss takes a search of every name. */
  #report(site: Site, make: () => Problem): void {
    if (this.problems.length < documentLimits.problems)
      this.problems.push({ ...make(), ...placeOf(site, this.#locate) });
  }

  /** An edge that leaves the block goes into `outward`: the step that holds the block waits in its place. */
  *nodes(block: Block, outward: Edges): Pausable<DagNode[]> {
    const ids = Object.keys(block.steps);
    const positions = new Map(ids.map((id, position) => [id, position]));
    const resolve = (names: Iterable<string>, beyond: Set<string>): number[] => {
      const found: number[] = [];
      for (const name of names) {
        const position = positions.get(name);
        if (position === undefined) beyond.add(name);
        else found.push(position);
      }
      return found;
    };
    const nodes: DagNode[] = [];
    for (const id of ids) {
      const placed = { id, step: block.steps[id] as PlanStep, block };
      const inner = blockWithin(placed);
      const hoisted = inner && noEdges();
      const body = inner && hoisted && (yield* this.nodes(inner, hoisted));
      const { needs, after } = this.#edges(placed, hoisted);
      const node: DagNode = {
        id,
        step: placed.step,
        block,
        needs: resolve(needs, outward.needs),
        after: resolve(after, outward.after),
      };
      if (body) node.body = body;
      yield void nodes.push(node);
    }
    this.#referred = [];
    visitOutput(block, this.#expression, this.#unparsed);
    // A step that the body only waits for may have been skipped, and its output is then null.
    resolve(
      this.#referred.filter((name) => !outward.after.has(name)),
      outward.needs,
    );
    this.#checkCycles(nodes);
    return nodes;
  }

  #edges(placed: Placed, hoisted: Edges | undefined): Edges {
    const { step } = placed;
    this.#referred = hoisted ? [...hoisted.needs] : [];
    visitStep(placed, this.#expression, this.#unparsed);
    if (typeof step.with === "string") this.#checkWhole(step.with, { ...placed, path: ["with"] });
    if (typeof step.undo?.with === "string") this.#checkWhole(step.undo.with, { ...placed, path: ["undo", "with"] });
    const needs = this.#listed(placed, "needs");
    const after = this.#listed(placed, "after");
    for (const name of this.#referred) if (!after.has(name)) needs.add(name);
    for (const name of hoisted?.after ?? []) after.add(name);
    // A step listed under both must complete, which is the stronger demand.
    if (after.size > 0) for (const name of needs) after.delete(name);
    return { needs, after };
  }

  #checkCycles(nodes: DagNode[]): void {
    const order = sortTopologically(nodes);
    if (order.length === nodes.length) return;
    const loop = findCycle(nodes, order).map((position) => nodes[position] as DagNode);
    const names = [...loop, ...loop.slice(0, 1)].map(nameIn);
    this.#report({ ...(loop[0] as DagNode), path: [] }, () => ({
      code: "PLAN_CYCLE",
      cause: `These steps wait on each other, so none can start: ${listOf(names, " -> ")}.`,
      remedy: "Drop one of these dependencies. Each comes from needs, after or a reference to the next step.",
    }));
  }

  #listed(placed: Placed, field: "needs" | "after"): Set<string> {
    const names = new Set<string>();
    placed.step[field]?.forEach((name, index) => {
      if (findStep(placed.block, name)) names.add(name);
      else this.#unknownStep(name, { ...placed, path: [field, index] });
    });
    return names;
  }

  #unknownStep(name: string, site: Site): void {
    this.#wrong(site, "PLAN_UNKNOWN_STEP", `there is no step "${name}"`, () => {
      const visible: Placed[] = [];
      for (let block: Block | undefined = site.block; block; block = block.owner?.block)
        for (const [id, step] of Object.entries(block.steps)) visible.push({ id, step, block });
      const holder = visible.find(({ step }) => Object.hasOwn(step.steps ?? {}, name));
      if (holder)
        return `It lies within "${holder.id}". Name that step, and give it an output that holds what you need.`;
      const others = visible.map(({ id }) => id).filter((id) => id !== site.id);
      const known = others.length > 0 ? `Name one of the plan's steps: ${listOf(others)}.` : "Add that step.";
      return known + didYouMean(name, others);
    });
  }

  #wrong(site: Site, code: string, clause: string, remedy: () => string): void {
    this.#report(site, () => ({ code, cause: `${whereOf(site)}, ${clause}.`, remedy: remedy() }));
  }

  #checkWhole(text: string, site: Site): void {
    try {
      if (soleExpression(parseTemplate(text.trim()))) return;
    } catch {
      // Already reported, with the step's other expressions.
      return;
    }
    const remedy = "Write a mapping such as { text: ... }, or one ${{ }} that gives a mapping.";
    this.#wrong(site, "PLAN_ARGUMENTS", "there is text where arguments belong", () => remedy);
  }

  readonly #unparsed = (error: unknown, site: Site): void => {
    this.#report(site, () => explainError("PLAN_EXPRESSION", whereOf(site), error, "is not valid"));
  };

  readonly #expression = (expression: Expression, site: Site): void => {
    try {
      checkNames(expression, variablesAt(site));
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
      const remedy = ownResultFields.includes(site.path[0])
        ? `In ${site.path[0]}, write output or text alone.`
        : "Refer to an earlier step.";
      this.#wrong(site, "PLAN_CYCLE", `the step refers to itself (${name} -> ${name})`, () => remedy);
    } else {
      if (findStep(site.block, name)) this.#referred.push(name);
      else this.#unknownStep(name, site);
      if (field === "items" && findStep(site.block, name)?.step.each === undefined) {
        const remedy = `Only a step with each has items. A field of its result is steps.${name}.output.items.`;
        this.#wrong(site, "PLAN_UNKNOWN_FIELD", `steps.${name} has no field "items"`, () => remedy);
      } else if (field !== undefined && field !== null) this.#stepField(`steps.${name}`, String(field), site);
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
    const inputs = site.block.plan.inputs ?? {};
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

/** Resolves a plan's edges and checks its expressions, in time linear in its size. With problems, the DAG must not run. */
export const buildDag = (plan: Plan, locate?: Locate): { dag: TaskDag; problems: Problem[] } =>
  inOneGo(buildingDag(plan, locate));

export function* buildingDag(plan: Plan, locate?: Locate): Pausable<{ dag: TaskDag; problems: Problem[] }> {
  const builder = new Builder(locate);
  const nodes = yield* builder.nodes(blockOf(plan), noEdges());
  return { dag: { plan, nodes }, problems: builder.problems };
}
