// What stands in place of an entry's data once it is erased: the shape of its plan, who decided what, and its verdicts.
// None of it is a request, input, argument, result or error's text. The chain does not cover it.
import { stringifyJson } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import type { Plan, PlanStep } from "../plan/types.ts";
import type { Entry, Facts, OpenWait } from "./entry.ts";

export const erasedWords = "Its data was erased.";

function shapeOf({ steps = {} }: Pick<PlanStep, "steps">): Plan["steps"] {
  const stepShape = (step: PlanStep): PlanStep => ({
    call: step.call,
    optional: step.optional,
    pages: step.pages && true,
    steps: (step.plan ?? step).steps && shapeOf(step.plan ?? step),
  });
  return Object.fromEntries(Object.entries(steps).map(([id, step]) => [id, stepShape(step)]));
}

function proposalLeft({ plan, plannedBy, modelInvolved }: NonNullable<Facts["proposal"]>): Facts["proposal"] {
  // Not the model's, so that it is never offered to a planner as an example.
  return {
    plan: plan && { steps: shapeOf(plan) },
    inputs: {},
    plannedBy,
    modelInvolved,
    author: "user",
    credit: plannedBy,
  };
}

const problemLeft = ({ code, step }: Problem): Problem => ({ code, step, cause: erasedWords, remedy: "" });

function waitLeft({ id, kind, task, number, step, call, basis, by, expires }: OpenWait): OpenWait {
  return { id, kind, task, number, step, call, basis, by, expires, prompt: erasedWords };
}

/** The payload to store for an entry that had one. */
export function erasedPayload({ event, facts = {}, notes = {} }: Entry): string {
  const { start, proposal, answer, tokens, usage, adopted, settled } = facts;
  const { plan, playbook } = start?.asked ?? {};
  const isDecision = event.type === "answered" && ["approval", "outcome", "earlier"].includes(event.wait);
  const { waits, summary, verdicts, outputFailed, unfinished, undoneBy } = notes;
  return stringifyJson({
    erased: true,
    facts: {
      asked: start && { erased: true, playbook, plan: plan && { steps: shapeOf(plan) }, inputs: {} },
      proposal: proposal && proposalLeft(proposal),
      answer: answer && { wait: answer.wait, by: answer.by, value: isDecision ? answer.value : null },
      problems: facts.problems?.map(problemLeft),
      ...{ tokens, usage, adopted, settled },
    },
    notes: {
      reasons: notes.reasons?.map(({ task, problem }) => ({ task, problem: problemLeft(problem) })),
      waits: waits?.map(waitLeft),
      summary: summary && erasedWords,
      verdicts,
      outputFailed,
      unfinished,
      undoneBy,
    },
  });
}
