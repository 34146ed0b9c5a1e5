import type { Json } from "../common/json.ts";
import { didYouMean } from "../common/suggest.ts";
import { traceGiven } from "../plan/given.ts";
import type { Proposal } from "../plan/request.ts";
import type { Playbook, Sourced } from "../plan/types.ts";
import { mayRun } from "../policy/scopes.ts";
import { answersAbout, ask, decline, gatherInputs, type Resolution } from "./dialogue.ts";
import { foldRequest, matchPhrases } from "./phrases.ts";
import type { Situation } from "./types.ts";

/** Either the plan is settled already, or the model is to make one from the user's words. */
export type Intent = { kind: "written"; proposal: Proposal } | { kind: "words" };

export const resolved = (intent: Intent): Resolution => ({
  kind: "intent",
  intent: intent as unknown as Json,
});

/** A plan that is written down, once its inputs are complete. */
export function writtenIntent(
  situation: Situation,
  choice: Pick<Proposal, "plan" | "plannedBy" | "modelInvolved" | "credit">,
  read?: ReadonlyMap<string, Sourced>,
  unsure?: ReadonlyMap<string, string>,
): Resolution {
  const gathered = gatherInputs(choice.plan, situation, read, unsure);
  if (gathered.kind !== "inputs") return gathered;
  const { plan, plannedBy, credit } = choice;
  // A saved plan keeps asking. It is still run as it is written: no model repairs it or plans in its place.
  const modelInvolved = choice.modelInvolved || plan.author === "model";
  const proposal: Proposal = { plan, plannedBy, modelInvolved, credit, inputs: gathered.inputs, author: "user" };
  return resolved({ kind: "written", proposal });
}

/** The caller gave a plan, or named a playbook. */
export function namedIntent(situation: Situation, playbooks: readonly Playbook[]): Resolution {
  const { playbook: name = "" } = situation;
  const plan = situation.plan ?? playbooks.find((playbook) => playbook.name === name)?.plan;
  if (!plan) {
    const names = playbooks
      .filter((playbook) => mayRun(situation.scopes, playbook.plan))
      .map((playbook) => playbook.name);
    const remedy = `Name a plan in one of the config's "playbooks" folders.${didYouMean(name, names)}`;
    return decline({ code: "PLAYBOOK_UNKNOWN", cause: `There is no playbook "${name}".`, remedy });
  }
  if (situation.matches) {
    const { parts } = traceGiven(situation.inputs, situation.matches);
    const inputs = Object.fromEntries([...parts].map(([name, { value, origins }]) => [name, { value, origins }]));
    const written = { plannedBy: "caller", modelInvolved: false, author: "user" } as const;
    return resolved({
      kind: "written",
      proposal: { plan, inputs, credit: "an agent, through the gateway", ...written },
    });
  }
  const title = plan.name && plan.name !== "plan" ? ` ${plan.name}` : "";
  const credit = name ? `playbook ${name}` : `written plan${title}`;
  return writtenIntent(situation, { plan, plannedBy: "caller", modelInvolved: false, credit });
}

/** Nothing unless the request is, whole, one of a playbook's phrases. */
export function phraseIntent(situation: Situation, playbooks: readonly Playbook[]): Resolution | undefined {
  const request = foldRequest(situation.request ?? "");
  const all = playbooks.flatMap((playbook) => {
    const match = matchPhrases(playbook.plan, request);
    return match ? [{ ...playbook, ...match }] : [];
  });
  // One that the user may not run is never offered as a choice. Alone, it is taken, so that they are told why not.
  const own = all.filter(({ plan }) => mayRun(situation.scopes, plan));
  const matches = own.length > 0 ? own : all.slice(0, 1);
  if (matches.length === 0) return undefined;
  const answer = answersAbout(situation, "playbook").at(-1)?.answer;
  const chosen = matches.length === 1 ? matches[0] : matches.find(({ name }) => name === answer);
  if (!chosen) {
    const options = matches.map(({ name, plan }) => (plan.description ? `${name} (${plan.description})` : name));
    const prompt = `Several playbooks match. Which do you mean: ${options.join(" or ")}?`;
    return ask(prompt, { kind: "playbook" }, { type: "string", enum: matches.map(({ name }) => name) });
  }
  const { name, plan, phrase, slots, unsure } = chosen;
  const read = new Map([...slots].map(([slot, value]) => [slot, { value, origins: ["request"] }]));
  const credit = `playbook ${name}, by its phrase "${phrase}"`;
  return writtenIntent(situation, { plan, plannedBy: "playbook", modelInvolved: false, credit }, read, unsure);
}
