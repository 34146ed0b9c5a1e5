import { type Capability, type CapabilityLookup, entityOf } from "../common/capability.ts";
import { isObject } from "../common/json.ts";
import { messageOf, type Problem } from "../common/problem.ts";
import { inOneGo, type Pausable } from "../common/slices.ts";
import { didYouMean } from "../common/suggest.ts";
import { documentLimits } from "../limits/plan.ts";
import { checkArguments } from "./check-arguments.ts";
import { checkArms } from "./check-arms.ts";
import { FieldChecker } from "./check-fields.ts";
import type { Expression } from "./expression/parse.ts";
import { type Path, visitTemplates } from "./expression/template.ts";
import { hostCapabilities, isHostCall } from "./host-steps.ts";
import { compileSchema } from "./schema.ts";
import { type Site, visitOutput, visitStep } from "./sites.ts";
import type { DagNode, Locate, Plan, TaskDag } from "./types.ts";
import { listOf, shorten } from "./wording.ts";

export interface CheckOptions {
  lookup: CapabilityLookup;
  /** Every capability id, and `ENTITY/*` for an entity whose capabilities are not known. Called only after a miss. */
  known: () => string[];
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

  constructor(plan: Plan, options: CheckOptions) {
    this.#options = options;
    this.#fields = new FieldChecker(plan, this.#lookup, options.author === "model");
  }

  readonly #lookup = (id: string): Capability | undefined => {
    if (!this.#found.has(id)) this.#found.set(id, isHostCall(id) ? hostCapabilities.get(id) : this.#options.lookup(id));
    return this.#found.get(id);
  };

  report(id: string | undefined, path: Path, problem: Problem): void {
    if (this.problems.some(({ step, cause }) => step === id && cause === problem.cause)) return;
    const { locate } = this.#options;
    this.problems.push({
      ...problem,
      ...(id === undefined ? locate?.(path) : { step: id, ...locate?.(["steps", id, ...path]) }),
    });
  }

  node(node: DagNode): void {
    const { id, step } = node;
    this.#call(node, step.call, ["call"]);
    if (step.fallback)
      for (const [index, fallback] of step.fallback.entries()) this.#call(node, fallback, ["fallback", index]);
    if (step.call === "host/extract" || step.call === "host/ask") this.#ownSchema(node);
    visitStep(id, step, this.expression);
  }

  readonly expression = (expression: Expression, { id, step, path }: Site): void => {
    for (const reference of expression.references) {
      if (this.problems.length >= documentLimits.problems) return;
      const absence = this.#fields.check(reference, step);
      if (!absence) continue;
      const where = id === undefined ? "the plan's output" : `step "${id}"`;
      const cause = `In ${where}, \`${shorten(expression.source)}\` cannot work: ${absence.clause}.`;
      this.report(id, path, { code: "PLAN_UNKNOWN_FIELD", cause, remedy: absence.remedy });
    }
  };

  #call({ id, step }: DagNode, called: string, path: Path): void {
    const capability = this.#lookup(called);
    if (!capability) {
      this.#known ??= this.#options.known();
      if (this.#known.includes(`${entityOf(called)}/*`)) return;
      this.report(id, path, { code: "PLAN_UNKNOWN_CAPABILITY", ...unknownCapability(called, this.#known) });
    } else if (isHostCall(called) !== isHostCall(step.call)) {
      const cause = `Step "${id}" has ${called} stand in for ${step.call}, but only one of them is the host's own.`;
      const remedy = `Remove the fallback. To handle a failure, add a step with after: [${id}] and an if.`;
      this.report(id, path, { code: "PLAN_FALLBACK", cause, remedy });
    } else if (typeof step.with !== "string" && !this.#isOutOfTime) {
      try {
        for (const { code, path, clause, remedy } of checkArguments(
          step.with ?? {},
          capability,
          this.#options.author === "model",
        )) {
          this.report(id, ["with", ...path], { code, cause: `In step "${id}", ${clause}.`, remedy });
        }
      } catch (error) {
        this.#isOutOfTime = true;
        const cause = `In step "${id}", the arguments could not be checked against ${called}: ${messageOf(error)}.`;
        this.report(id, ["with"], {
          code: "PLAN_ARGUMENTS",
          cause,
          remedy: "Shorten them, or have its schema corrected.",
        });
      }
    }
  }

  #ownSchema({ id, step }: DagNode): void {
    const schema = isObject(step.with) ? step.with.schema : undefined;
    let isLiteral = true;
    visitTemplates(schema, [], () => {
      isLiteral = false;
    });
    const compiled = isLiteral && isObject(schema) ? compileSchema(schema) : undefined;
    if (compiled && !compiled.ok) this.report(id, ["with", "schema"], { ...compiled.problem, code: "PLAN_ARGUMENTS" });
  }
}

/** Checks a plan against the capabilities it calls. Each remedy is also an instruction for a model that must repair it. */
export const checkCalls = (dag: TaskDag, options: CheckOptions): Problem[] => inOneGo(checkingCalls(dag, options));

export function* checkingCalls({ plan, nodes }: TaskDag, options: CheckOptions): Pausable<Problem[]> {
  const checker = new Checker(plan, options);
  for (const node of nodes) {
    if (checker.problems.length >= documentLimits.problems) break;
    yield checker.node(node);
  }
  visitOutput(plan, checker.expression);
  for (const problem of checkArms(nodes)) {
    if (checker.problems.length >= documentLimits.problems) break;
    checker.report(problem.step, [], problem);
  }
  for (const [name, input] of options.author === "model" ? Object.entries(plan.inputs ?? {}) : []) {
    // A default has the origin `user`, which a model's value must never get.
    if (input.default === undefined) continue;
    const remedy = "Remove the default so that the user is asked, or write the value where it is used.";
    checker.report(undefined, ["inputs", name], {
      code: "PLAN_INPUT",
      cause: `Input "${name}" has a default.`,
      remedy,
    });
  }
  return checker.problems.slice(0, documentLimits.problems);
}
