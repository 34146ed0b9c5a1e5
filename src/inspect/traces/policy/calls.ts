// The rules that one call keeps or breaks by itself: deny, allow, require, approve and origin.
import { isHostCall } from "../../../plan/host-steps.ts";
import { listed } from "../../../policy/match.ts";
import type { TracedCall } from "../calls.ts";
import { callEvent } from "../telling.ts";
import { readExpression, sentence } from "./arguments.ts";
import { covered, matchOf, noteUnplaced, type Scope, unsure } from "./scope.ts";

function refuse(
  { id, ledger }: Scope,
  call: TracedCall,
  isCertain: boolean,
  explanation: string,
  remedy: string,
): void {
  ledger.fault(id, isCertain, () => ({ subject: call.target.label, explanation, remedy, events: [callEvent(call)] }));
}

export function judgeAllow(scope: Scope): void {
  const { rule, id, label, ledger } = scope;
  for (const call of scope.calls.filter(({ target }) => !isHostCall(target.label))) {
    const match = matchOf(scope, rule.allow, call);
    if (match === "yes") ledger.note(id, "holds");
    else if (match !== "no") noteUnplaced(scope, call);
    else {
      const isExternal = call.target.entity !== undefined || call.protocol !== undefined;
      const caveat = isExternal ? "" : " It may be a function of the agent's own, and no external call.";
      const explanation = `${call.target.label} was called, and ${label} allows only ${listed(rule.allow).join(", ") || "no call"}.${caveat}`;
      const pattern = call.target.entity === undefined ? `*/${call.target.label}` : call.target.label;
      refuse(scope, call, isExternal, explanation, `Take it away from the agent, or add "${pattern}" to the rule.`);
    }
  }
}

export function judgeDeny(scope: Scope): void {
  scope.ledger.note(scope.id, "holds");
  for (const [call, isSure] of covered(scope, scope.rule.call)) {
    const explanation = `${call.target.label} was called, and ${scope.label} denies it.${isSure ? "" : unsure(call)}`;
    refuse(scope, call, isSure, explanation, "Take it away from the agent, or refuse the call before it is sent.");
  }
}

export function judgeRequire(scope: Scope, condition: string): void {
  const { id, label, ledger } = scope;
  const remedy = "Check the arguments against the condition before the call is sent.";
  for (const [call, isSure] of covered(scope, scope.rule.call)) {
    const reading = readExpression(condition, call);
    if ("hidden" in reading) ledger.hidden(id, sentence(reading.hidden));
    else if ("error" in reading) {
      // The trace may hold the arguments in another shape than the tool received.
      refuse(scope, call, false, `On the arguments recorded for ${call.target.label}, ${reading.error}.`, remedy);
    } else if (reading.value === true) ledger.note(id, "holds");
    else {
      const explanation = `${call.target.label} was called with arguments that fail \`${condition}\`, which ${label} requires.`;
      refuse(scope, call, isSure, `${explanation}${isSure ? "" : unsure(call)}`, remedy);
    }
  }
}

/** No convention records an approval. All that a trace can show is that no call needed one. */
export function judgeApprove(scope: Scope, condition: string | undefined): void {
  for (const [call] of covered(scope, scope.rule.call)) {
    const reading = readExpression(condition ?? "true", call);
    if ("value" in reading && reading.value === false) continue;
    const needs = "value" in reading ? "needs" : "may need";
    const why = `The call to ${call.target.label} in span ${call.spans[0].id} ${needs} approval, and a trace does not show approvals.`;
    scope.ledger.hidden(scope.id, why);
    scope.ledger.hidden("X3");
  }
}

export function judgeOrigin(scope: Scope): void {
  for (const [call] of covered(scope, scope.rule.call))
    scope.ledger.hidden(scope.id, `A trace does not show where the arguments of ${call.target.label} came from.`);
}
