import { has, intersection } from "./bits.ts";
import { basic, type CtlSets } from "./ctl.ts";
import { lasso, type Path, shortestPath, successorsOf } from "./digraph.ts";
import { type Formula, logicOf, not } from "./formula.ts";

/**
 * A path from `state` that shows why `formula` holds there. Each stage is a shortest one. Where the reason is a tree,
 * the path is one branch of it; where the reason is all paths, the path ends. It recurses over the formula only.
 */
export function showing(sets: CtlSets, formula: Formula, state: number): Path {
  const { graph } = sets;
  const here: Path = { nodes: [state] };
  if (!logicOf(formula)) return here;
  const claim = pushed(formula);
  const goalsOf = (goal: Formula): Int32Array => intersection(sets.of(goal), sets.fair());
  switch (claim.kind) {
    case "or":
      return claim.parts
        .filter((part) => has(sets.of(part), state))
        .map((part) => showing(sets, part, state))
        .reduce((best, path) => (path.nodes.length < best.nodes.length ? path : best));
    case "and":
      return claim.parts
        .map((part) => showing(sets, part, state))
        .reduce((best, path) => (path.nodes.length > best.nodes.length ? path : best), here);
    case "EX": {
      const goals = goalsOf(claim.of);
      const next = successorsOf(graph, state).find((target) => has(goals, target)) as number;
      return continued(sets, [state, next], claim.of);
    }
    case "EU": {
      const [goals, within] = [goalsOf(claim.right), sets.of(claim.left)];
      const isGoal = (node: number): boolean => has(goals, node);
      const stem = shortestPath(graph, [state], isGoal, (node) => has(within, node));
      return continued(sets, stem as number[], claim.right);
    }
    case "EG": {
      const within = sets.of(claim.of);
      return lasso(graph, [state], within, sets.cyclesIn(within), sets.fairness) as Path;
    }
    default:
      return here;
  }
}

function continued(sets: CtlSets, stem: number[], formula: Formula): Path {
  const { nodes, loopStart } = showing(sets, formula, stem.pop() as number);
  return { nodes: stem.concat(nodes), loopStart: loopStart === undefined ? undefined : loopStart + stem.length };
}

/** In basic terms at the top, with a negation there moved inward if it can be. */
function pushed(formula: Formula): Formula {
  const top = basic(formula);
  if (top.kind !== "not") return top;
  const inner = basic(top.of);
  if (inner.kind === "not") return pushed(inner.of);
  return "parts" in inner ? { kind: inner.kind === "and" ? "or" : "and", parts: inner.parts.map(not) } : top;
}
