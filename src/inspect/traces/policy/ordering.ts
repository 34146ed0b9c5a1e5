// precededBy and neverTogether, with the host's own reading of which calls they bind.
import { traceLimits } from "../../../limits/traces.ts";
import { listed } from "../../../policy/match.ts";
import type { TracedCall } from "../calls.ts";
import { callEvent } from "../telling.ts";
import { covered, matchOf, noteUnplaced, type Scope, unsure } from "./scope.ts";

const millisecond = 1_000_000n;

/** Whether `first` had ended when `next` started. Undefined if the clocks cannot tell. */
export function endsBefore(first: TracedCall, next: TracedCall): boolean | undefined {
  if (first.start === undefined || next.start === undefined) return undefined;
  if (first.end === undefined) return false;
  const overlap = first.end - next.start;
  // JavaScript's SDK rounds a span's start down to the millisecond, and not its length.
  const isRounded = next.start % millisecond === 0n && first.start <= next.start && overlap < millisecond;
  if (overlap <= 0n || isRounded) return true;
  return first.spans[0].service !== next.spans[0].service && overlap < traceLimits.skewNs ? undefined : false;
}

const byEnd = (one: TracedCall, other: TracedCall): number => Number((one.end ?? 0n) - (other.end ?? 0n));

/** The first to end of the calls that completed for sure, that may have, and that the trace cannot place. */
function forerunnersOf(scope: Scope, pattern: string): Record<"sure" | "likely" | "unplaced" | "any", TracedCall[]> {
  const found = { sure: [], likely: [], unplaced: [], any: [] } as ReturnType<typeof forerunnersOf>;
  for (const call of scope.calls) {
    const match = matchOf(scope, pattern, call);
    if (match === "yes" || match === "maybe") found.any.push(call);
    if (match === "no" || (call.outcome !== "ok" && call.outcome !== "accepted")) continue;
    found[match === "unknown" ? "unplaced" : match === "yes" && call.outcome === "ok" ? "sure" : "likely"].push(call);
  }
  // Two are enough: a call cannot precede itself.
  const earliest = (calls: TracedCall[]): TracedCall[] => calls.sort(byEnd).slice(0, 2);
  return {
    sure: earliest(found.sure),
    likely: earliest(found.likely),
    unplaced: earliest(found.unplaced),
    any: found.any.slice(0, 2),
  };
}

export function judgePrecededBy(scope: Scope): void {
  const { rule, id, label, ledger } = scope;
  const patterns = listed(rule.precededBy);
  // In `call: bank/*, precededBy: bank/login`, the login does not wait for itself.
  const bound = covered(scope, rule.call).filter(
    ([{ target }]) => !patterns.includes(target.label) || listed(rule.call).includes(target.label),
  );
  for (const pattern of bound.length > 0 ? patterns : []) {
    const { sure, likely, unplaced, any } = forerunnersOf(scope, pattern);
    for (const [call, isSure] of bound) {
      const before = (calls: TracedCall[], order: boolean | undefined): TracedCall | undefined =>
        calls.find((first) => first !== call && endsBefore(first, call) === order);
      const [blurred, other, stray] = [
        before([...sure, ...likely], undefined),
        before(likely, true),
        before(unplaced, true),
      ];
      if (before(sure, true)) ledger.note(id, "holds");
      else if (other)
        ledger.hidden(
          id,
          `Span ${other.spans[0].id} comes first, but does not show that a call to ${pattern} completed.`,
        );
      else if (stray) noteUnplaced(scope, stray);
      else if (blurred && (blurred.start === undefined || call.start === undefined))
        ledger.hidden(id, "The spans have no times.");
      else {
        const caveats = [
          isSure ? "" : unsure(call),
          blurred ? " The two times are close, and from different clocks." : "",
          scope.mayLack(call.start) || (scope.hasGaps && any.length === 0)
            ? " Spans are missing from the trace, and that call may be among them."
            : "",
        ].join("");
        ledger.fault(id, caveats === "", () => ({
          subject: call.target.label,
          explanation: `${call.target.label} was called before any call to ${pattern} had completed, against ${label}.${caveats}`,
          remedy: `Make the call wait until ${pattern} has completed, in code and not in the prompt.`,
          events: [
            ...any
              .filter((first) => first !== call)
              .map((first) => callEvent(first, first.outcome === "ok" ? "too late" : undefined)),
            callEvent(call),
          ],
        }));
      }
    }
  }
}

export function judgeNeverTogether(scope: Scope, patterns: readonly string[]): void {
  const { id, label, ledger } = scope;
  const sides = patterns.map((pattern) =>
    // A capability that is listed by name stands for that entry alone.
    covered(scope, pattern).filter(([{ target }]) => target.label === pattern || !patterns.includes(target.label)),
  );
  const firsts = sides.map((side) => [...side.filter(([, isSure]) => isSure), ...side].slice(0, 2));
  const pairs = firsts.flatMap((side, index) =>
    side.flatMap((one) =>
      firsts
        .slice(index + 1)
        .flat()
        .flatMap((other) => (other[0] === one[0] ? [] : [[one, other] as const])),
    ),
  );
  const pair = pairs.find(([one, other]) => one[1] && other[1]) ?? pairs[0];
  if (!pair) {
    if (sides.some((side) => side.length > 0)) ledger.note(id, "holds");
    return;
  }
  const [first, second] = pair
    .map(([call]) => call)
    .sort((one, other) => scope.calls.indexOf(one) - scope.calls.indexOf(other)) as [TracedCall, TracedCall];
  const doubted = pair.find(([, isSure]) => !isSure)?.[0];
  ledger.fault(id, !doubted, () => ({
    subject: second.target.label,
    explanation: `One request called both ${first.target.label} and ${second.target.label}, against ${label}.${doubted ? unsure(doubted) : ""}`,
    remedy: "Once a request has called one of the two, refuse the other.",
    events: [callEvent(first), callEvent(second)],
  }));
}
