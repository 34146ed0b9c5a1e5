// A step is skipped when any step that it needs was. One that needs both arms of a condition would so never run.
import { type ASTNode, serialize } from "@marcbachmann/cel-js";
import type { Problem } from "../common/problem.ts";
import { planLimits } from "../limits/plan.ts";
import { analyze } from "./expression/analyze.ts";
import { parseBare } from "./expression/template.ts";
import { sortTopologically } from "./graph.ts";
import { visitStep } from "./sites.ts";
import type { DagNode } from "./types.ts";

/** `left` must be less than (1), equal to (2) or greater than (4) `right`, in one of the ways in `allows`. */
interface Condition {
  left: string;
  right: string;
  /** The value of `right`, if it is a literal. */
  literal?: unknown;
  allows: number;
  /** For an `||` or an `in`: all the conditions of one of these must hold. */
  options?: Condition[][];
}

const relations: Record<string, number> = { "<": 1, "==": 2, "<=": 3, ">": 4, "!=": 5, ">=": 6 };
const mirrored = (allows: number): number => (allows & 2) | ((allows & 1) << 2) | (allows >> 2);

/** The operands of `&&` or `||`, or the comparisons that `x in [a, b]` stands for. */
function partsOf(node: ASTNode): ASTNode[] | undefined {
  if (node.op === "&&" || node.op === "||") return node.args;
  if (node.op !== "in") return undefined;
  const [subject, list] = node.args;
  if (list.op !== "list" || list.args.length > planLimits.conditions) return undefined;
  return list.args.map((item) => ({ op: "==", args: [subject, item] }) as ASTNode);
}

/** What must all hold for `node` to give `holds`. */
function conditionsOf(node: ASTNode, holds: boolean): Condition[] {
  if (node.op === "!_") return conditionsOf(node.args, !holds);
  if (node.op === (holds ? "&&" : "||")) return (node.args as ASTNode[]).flatMap((part) => conditionsOf(part, holds));
  const relation = relations[node.op];
  if (relation === undefined) {
    const whole = { left: serialize(node), right: String(holds), literal: holds, allows: 2 };
    const parts = partsOf(node)?.map((part) => conditionsOf(part, holds));
    if (!parts) return [whole];
    return node.op === "in" && !holds ? [whole, ...parts.flat()] : [{ ...whole, options: parts }];
  }
  const [first, second] = node.args as [ASTNode, ASTNode];
  const isSwapped = first.op === "value" || (second.op !== "value" && serialize(first) > serialize(second));
  const [left, right] = isSwapped ? [second, first] : [first, second];
  const allows = (isSwapped ? mirrored(relation) : relation) ^ (holds ? 0 : 7);
  const literal = right.op !== "value" ? undefined : typeof right.args === "bigint" ? Number(right.args) : right.args;
  return [{ left: serialize(left), right: serialize(right), literal, allows }];
}

function excludes(a: Condition, b: Condition): boolean {
  if (a.left !== b.left) return false;
  if (a.right === b.right || (a.literal !== undefined && a.literal === b.literal)) return (a.allows & b.allows) === 0;
  if (a.literal === undefined || b.literal === undefined) return false;
  if (typeof a.literal !== "number" || typeof b.literal !== "number") return a.allows === 2 && b.allows === 2;
  const [low, high] = a.literal < b.literal ? [a, b] : [b, a];
  return (low.allows & 4) === 0 && (high.allows & 1) === 0;
}

/** The steps that each side of a `?:` or an `orValue` reads, anywhere in an expression. */
function* alternativesIn(node: ASTNode): Generator<[Set<unknown>, Set<unknown>]> {
  const read = (side: ASTNode): Set<unknown> =>
    new Set(analyze(side).references.flatMap(({ root, path }) => (root === "steps" ? [path[0]] : [])));
  if (node.op === "?:") yield [read(node.args[1]), read(node.args[2])];
  if (node.op === "rcall" && /^or(Value)?$/.test(node.args[0]) && node.args[2][0])
    yield [read(node.args[1]), read(node.args[2][0])];
  if (node.op === "value") return;
  for (const part of [node.args].flat(2)) if (typeof part === "object") yield* alternativesIn(part as ASTNode);
}

/** A step that runs only under some conditions: its own `if`, and those of the steps that it needs. */
interface Arm {
  id: string;
  conditions: Condition[];
}

function exclusiveArms(arms: Arm[]): [Arm, Arm] | undefined {
  const seen = new Map<string, [Arm, Condition][]>();
  for (const arm of arms) {
    for (const condition of arm.conditions) {
      const alike = seen.get(condition.left) ?? [];
      const rival = alike.find(([other, its]) => other !== arm && excludes(condition, its));
      if (rival) return [rival[0], arm];
      if (alike.length < planLimits.conditions) seen.set(condition.left, [...alike, [arm, condition]]);
    }
  }
  return undefined;
}

/** Whether `rest` can all hold beside `taken`. Once the plan's budget is spent, they are taken to. */
function canHold(rest: Condition[], taken: Condition[], budget: { left: number }): boolean {
  const [first, ...others] = rest;
  budget.left -= rest.length + taken.length;
  if (!first || budget.left < 0) return true;
  if (taken.some((condition) => excludes(first, condition))) return false;
  return (first.options ?? [[]]).some((option) => canHold([...option, ...others], [...taken, first], budget));
}

/** Two arms that exclude each other whichever of their options hold, as `a || b` and `!a && !b` do. */
function exclusiveByCases(arms: Arm[], budget: { left: number }): [Arm, Arm] | undefined {
  for (const arm of arms.filter(({ conditions }) => conditions.some(({ options }) => options))) {
    if (budget.left < 0) break;
    const rival = arms.find((other) => other !== arm && !canHold([...arm.conditions, ...other.conditions], [], budget));
    if (rival) return arms.indexOf(arm) < arms.indexOf(rival) ? [arm, rival] : [rival, arm];
  }
  return undefined;
}

/** Two arms between which the step chooses, and which only its references make it need. */
function chosenArms(node: DagNode, arms: Arm[]): [Arm, Arm] | undefined {
  const { step } = node;
  const implied = new Map(arms.filter((arm) => !step.needs?.includes(arm.id)).map((arm) => [arm.id as unknown, arm]));
  const only = (side: Set<unknown>, other: Set<unknown>): Arm | undefined =>
    implied.get([...side].find((name) => implied.has(name) && !other.has(name)));
  const demandsMore = (a: Arm, b: Arm): boolean =>
    a.conditions.some(
      (own) =>
        !b.conditions.some(
          ({ left, right, allows }) => left === own.left && right === own.right && allows === own.allows,
        ),
    );
  let found: [Arm, Arm] | undefined;
  visitStep(node, ({ ast }) => {
    for (const [left, right] of alternativesIn(ast)) {
      const [a, b] = [only(left, right), only(right, left)];
      if (a && b && demandsMore(a, b) && demandsMore(b, a)) found ??= [a, b];
    }
  });
  return found;
}

function ownConditions({ step }: DagNode): Condition[] {
  try {
    // The `if` of an `each` skips items, and the step completes all the same.
    return typeof step.if === "string" && step.each === undefined ? conditionsOf(parseBare(step.if).ast, true) : [];
  } catch {
    // An expression that does not parse is `buildDag`'s to report.
    return [];
  }
}

/** Finds the steps that need two steps of which only one runs. */
export function* checkArms(nodes: readonly DagNode[]): Generator<[DagNode, Problem]> {
  if (!nodes.some(({ step }) => step.if !== undefined) || !nodes.some(({ needs }) => needs.length > 1)) return;
  const known: Condition[][] = [];
  const budget = { left: planLimits.comparisons };
  for (const position of sortTopologically(nodes)) {
    const node = nodes[position] as DagNode;
    const arms = node.needs
      .map((parent): Arm => ({ id: nodes[parent]?.id ?? "", conditions: known[parent] ?? [] }))
      .filter(({ conditions }) => conditions.length > 0);
    const pair =
      arms.length < 2 ? undefined : (exclusiveArms(arms) ?? exclusiveByCases(arms, budget) ?? chosenArms(node, arms));
    const lists = pair ? [] : arms.map(({ conditions }) => conditions);
    const inherited = lists.length > 1 ? [...new Set(lists.flat())] : (lists[0] ?? []);
    known[position] = ownConditions(node).concat(inherited).slice(0, planLimits.conditions);
    if (!pair) continue;
    const [a, b] = pair.map(({ id }) => id);
    yield [
      node,
      {
        code: "PLAN_BOTH_ARMS",
        cause: `Step "${node.id}" needs both "${a}" and "${b}", which run under different conditions, so it is skipped whenever one of them is.`,
        remedy: `To get the one that ran, give "${node.id}" after: [${a}, ${b}], and list neither under needs.`,
      },
    ];
  }
}
