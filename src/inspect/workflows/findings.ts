import type { Verdict } from "../../logic/report.ts";
import type { Finding } from "../report/types.ts";
import { atom } from "./certainty.ts";
import { type Exploration, faultKey } from "./observe.ts";
import { pathOf } from "./paths.ts";
import type { Fault, Workflow } from "./types.ts";
import { type Graphs, type Judgement, judgeFault, judgeFormula, judgeLoop } from "./verdicts.ts";

type Judged = [Fault, Judgement];

const strength: Verdict[] = ["violated", "possible", "unobservable"];

const rankOf = ([{ atMost }, { verdict }]: Judged): number =>
  Math.max(strength.indexOf(verdict), atMost ? strength.indexOf(atMost) : 0);

/** The strongest finding for each property and node, the strongest first. */
export function findFaults(
  workflow: Workflow,
  exploration: Exploration & { graphs: Graphs },
): Omit<Finding, "formula">[] {
  const { graphs, faults, started } = exploration;
  const dead = graphs.all.graph.limit ? [] : workflow.unreached(started);
  const judged = [
    ...judgeMoves(graphs, faults),
    ...judgeLoops(graphs, workflow.loops),
    ...judgeClaims(graphs, workflow),
    ...dead.map((fault): Judged => [fault, { verdict: "violated" }]),
  ]
    .filter(([, { verdict }]) => strength.includes(verdict))
    .sort((left, right) => rankOf(left) - rankOf(right));

  const told = new Set<string>();
  return judged.flatMap((one) => {
    const [{ property, node, explanation, remedy, atMost }, { verdict, mayCount, counterexample }] = one;
    // A path that may not exist is worth telling only where the property would otherwise seem to hold.
    const unseenPath = verdict === "unobservable" && !mayCount;
    if (told.has(unseenPath ? property : `${property} ${node}`)) return [];
    told.add(property).add(`${property} ${node}`);
    const preface = unseenPath
      ? "The file does not show whether this path can be taken. If it can: "
      : mayCount && atMost !== "unobservable"
        ? "The file does not show whether a condition on this loop counts its rounds. If none does: "
        : "";
    const place = workflow.placeOf(node);
    return {
      id: property,
      step: node,
      verdict: strength[rankOf(one)] as Verdict,
      explanation: preface + explanation,
      remedy,
      ...(place && { place }),
      ...(counterexample && { counterexample: pathOf(counterexample, workflow) }),
    };
  });
}

function judgeMoves(graphs: Graphs, faults: Map<string, Fault>): Judged[] {
  for (const checker of [graphs.all, graphs.seen]) checker.label([...faults.keys()].map((key) => atom("marked", key)));
  return [...faults].map(([key, first]) => {
    const judgement = judgeFault(graphs, key);
    // The words must fit the path that is shown.
    const onPath = judgement.counterexample?.events.at(-1)?.faults?.find((fault) => faultKey(fault) === key);
    return [onPath ?? first, judgement];
  });
}

/** One for each cycle, however many of its nodes are come back to. */
function judgeLoops(graphs: Graphs, loops: readonly Fault[]): Judged[] {
  const onCycles = new Map<string, Verdict>();
  return loops.flatMap((loop): Judged[] => {
    const judgement = judgeLoop(graphs, loop.node);
    if (onCycles.get(loop.node) === judgement.verdict) return [];
    const { events = [], loopStart } = judgement.counterexample ?? {};
    for (const { starts = [] } of events.slice(loopStart))
      for (const node of starts) onCycles.set(node, judgement.verdict);
    return [[loop, judgement]];
  });
}

function judgeClaims(graphs: Graphs, { claims = [] }: Workflow): Judged[] {
  return claims.flatMap(({ formula, describe }): Judged[] => {
    const judgement = judgeFormula(graphs, formula);
    return judgement.counterexample ? [[describe(judgement.counterexample.events), judgement]] : [];
  });
}
