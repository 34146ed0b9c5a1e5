import { type Capability, type CapabilityLookup, entityOf } from "../common/capability.ts";
import { isObject } from "../common/json.ts";
import { messageOf, type Problem } from "../common/problem.ts";
import { inOneGo, type Pausable } from "../common/slices.ts";
import { didYouMean } from "../common/suggest.ts";
import { documentLimits } from "../limits/plan.ts";
import { blockOf, isGroup, isSeries, nameIn } from "./blocks.ts";
import { type ArgumentFault, checkArguments } from "./check-arguments.ts";
import { checkArms } from "./check-arms.ts";
import { checkSeries, checkSleep, checkSubPlanInputs } from "./check-constructs.ts";
import { FieldChecker } from "./check-fields.ts";
import type { Expression } from "./expression/parse.ts";
import { type Path, visitTemplates } from "./expression/template.ts";
import { hostCapabilities, isHostCall, isHostWait } from "./host-steps.ts";
import { compileSchema } from "./schema.ts";
import { placeOf, type Site, visitOutput, visitStep } from "./sites.ts";
import type { Block, DagNode, Locate, PlanStep, TaskDag, Undo } from "./types.ts";
import { listOf, shorten } from "./wording.ts";

export interface CheckOptions {
  lookup: CapabilityLookup;
  /** Every capability id, and `ENTITY/*` for an entity whose capabilities are not known. Called only after a miss. */
  known: () => string[];
  /** Whether a capability that `lookup` lacks is sure not to exist. Absent: it is. */
  isUnknown?: (id: string) => boolean;
  author: "user" | "model";
  locate?: Locate;
}

function unknownCapability(id: string, known: string[]): Pick<Problem, "cause" | "remedy"> {
  const all = [...new Set([...known, ...hostCapabilities.keys()])];
  const entity = entityOf(id);
  const siblings = all.filter((other) => entityOf(other) === entity);
  const sameName = all.find((other) => other.endsWith(id.slice(entity.length)));
  const near = didYouMean(id, all) || (sameName ? ` Did you mean "${sameName}"?` : "");
  const offered =
    siblings.length > 0
      ? `Use one that ${entity} offers: ${listOf(siblings)}.`
      : `No entity is named "${entity}"; the entities are: ${listOf([...new Set(all.map(entityOf))])}.`;
  return { cause: `There is no capability ${shorten(id)}.`, remedy: offered + near };
}

class Checker {
  readonly problems: Problem[] = [];
  readonly #options: CheckOptions;
  readonly #fields: FieldChecker;
  readonly #found = new Map<string, Capability | undefined>();
  #known: string[] | undefined;
  /** Set once a schema ran out of time, so that a long plan cannot spend that time at every step. */
  #isOutOfTime = false;

  constructor(options: CheckOptions) {
    this.#options = options;
    this.#fields = new FieldChecker(this.#lookup, options.author === "model");
  }

  readonly #lookup = (id: string): Capability | undefined => {
    if (!this.#found.has(id)) this.#found.set(id, isHostCall(id) ? hostCapabilities.get(id) : this.#options.lookup(id));
    return this.#found.get(id);
  };

  get isFull(): boolean {
    return this.problems.length >= documentLimits.problems;
  }

  report(site: Site, problem: Problem): void {
    const place = placeOf(site, this.#options.locate);
    if (this.isFull || this.problems.some(({ step, cause }) => step === place.step && cause === problem.cause)) return;
    this.problems.push({ ...problem, ...place });
  }

  *block(block: Block, nodes: readonly DagNode[]): Pausable<void> {
    for (const node of nodes) {
      if (this.isFull) return;
      yield this.#node(node);
      if (node.body?.[0]) yield* this.block(node.body[0].block, node.body);
    }
    visitOutput(block, this.#expression);
    for (const [node, problem] of checkArms(nodes)) {
      if (this.isFull) return;
      this.report({ ...node, path: [] }, problem);
    }
  }

  #node(node: DagNode): void {
    const { step } = node;
    if (!isGroup(step)) this.#call(node, step.call, ["call"]);
    if (step.fallback)
      for (const [index, fallback] of step.fallback.entries()) this.#call(node, fallback, ["fallback", index]);
    if (step.undo) this.#undo(node, step.undo);
    if (step.playbook !== undefined) this.#faults(node, checkSubPlanInputs(step));
    if (step.call === "host/extract" || step.call === "host/ask") this.#ownSchema(node);
    if (step.call === "host/sleep") this.#faults(node, checkSleep(step.with));
    visitStep(node, this.#expression);
  }

  readonly #expression = (expression: Expression, site: Site): void => {
    for (const reference of expression.references) {
      if (this.isFull) return;
      const absence = this.#fields.check(reference, site);
      if (!absence) continue;
      const name = placeOf(site, undefined).step;
      const where = name === undefined ? "the plan's output" : `step "${name}"`;
      const cause = `In ${where}, \`${shorten(expression.source)}\` cannot work: ${absence.clause}.`;
      this.report(site, { code: "PLAN_UNKNOWN_FIELD", cause, remedy: absence.remedy });
    }
  };

  #faults(node: DagNode, faults: ArgumentFault[], base: Path = ["with"]): void {
    for (const { code, path, clause, remedy } of faults)
      this.report(
        { ...node, path: [...base, ...path] },
        { code, cause: `In step "${nameIn(node)}", ${clause}.`, remedy },
      );
  }

  #capability(node: DagNode, called: string, path: Path): Capability | undefined {
    const capability = this.#lookup(called);
    if (capability) return capability;
    this.#known ??= this.#options.known();
    if (!this.#known.includes(`${entityOf(called)}/*`) && this.#options.isUnknown?.(called) !== false)
      this.report({ ...node, path }, { code: "PLAN_UNKNOWN_CAPABILITY", ...unknownCapability(called, this.#known) });
    return undefined;
  }

  #call(node: DagNode, called: string, path: Path): void {
    const { id, step } = node;
    const capability = this.#capability(node, called, path);
    if (!capability) return;
    if (isHostCall(called) !== isHostCall(step.call) || (called !== step.call && isHostWait(called))) {
      const why = isHostWait(called) ? "a wait stands in for nothing" : "only one of them is the host's own";
      const cause = `Step "${nameIn(node)}" has ${called} stand in for ${step.call}, but ${why}.`;
      const remedy = `Remove the fallback. To handle a failure, add a step with after: [${id}] and an if.`;
      this.report({ ...node, path }, { code: "PLAN_FALLBACK", cause, remedy });
      return;
    }
    if (isSeries(step)) this.#faults(node, checkSeries(step, capability), []);
    this.#arguments(node, step.with, capability, ["with"]);
  }

  #undo(node: DagNode, undo: Undo): void {
    const calls = [node.step.call, ...(node.step.fallback ?? [])];
    if (calls.every((call) => this.#lookup(call)?.effect === "read")) {
      const clause = `there is an undo, but ${calls[0]} is a read, which leaves nothing to take back`;
      this.#faults(
        node,
        [{ code: "PLAN_UNDO", path: ["undo"], clause, remedy: "Move it to the step that writes." }],
        [],
      );
    }
    const capability = this.#capability(node, undo.call, ["undo", "call"]);
    if (capability) this.#arguments(node, undo.with, capability, ["undo", "with"]);
  }

  #arguments(node: DagNode, written: PlanStep["with"], capability: Capability, path: Path): void {
    if (typeof written === "string" || this.#isOutOfTime) return;
    try {
      this.#faults(node, checkArguments(written ?? {}, capability, this.#options.author === "model"), path);
    } catch (error) {
      this.#isOutOfTime = true;
      const clause = `the arguments could not be checked against ${capability.id}: ${messageOf(error)}`;
      const remedy = "Shorten them, or have its schema corrected.";
      this.#faults(node, [{ code: "PLAN_ARGUMENTS", path: [], clause, remedy }], path);
    }
  }

  #ownSchema(node: DagNode): void {
    const schema = isObject(node.step.with) ? node.step.with.schema : undefined;
    let isLiteral = true;
    visitTemplates(schema, [], () => {
      isLiteral = false;
    });
    const compiled = isLiteral && isObject(schema) ? compileSchema(schema) : undefined;
    if (compiled && !compiled.ok)
      this.report({ ...node, path: ["with", "schema"] }, { ...compiled.problem, code: "PLAN_ARGUMENTS" });
  }
}

/** Checks a plan against the capabilities it calls. Each remedy is also an instruction for a model that must repair it. */
export const checkCalls = (dag: TaskDag, options: CheckOptions): Problem[] => inOneGo(checkingCalls(dag, options));

export function* checkingCalls({ plan, nodes }: TaskDag, options: CheckOptions): Pausable<Problem[]> {
  const checker = new Checker(options);
  const block = blockOf(plan);
  yield* checker.block(block, nodes);
  for (const [name, input] of options.author === "model" ? Object.entries(plan.inputs ?? {}) : []) {
    // A default has the origin `user`, which a model's value must never get.
    if (input.default === undefined) continue;
    const remedy = "Remove the default so that the user is asked, or write the value where it is used.";
    checker.report(
      { block, path: ["inputs", name] },
      {
        code: "PLAN_INPUT",
        cause: `Input "${name}" has a default.`,
        remedy,
      },
    );
  }
  return checker.problems;
}
