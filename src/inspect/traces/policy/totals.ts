// total and atMost.
import { addNumbers, ExactNumber } from "../../../common/number.ts";
import { traceLimits } from "../../../limits/traces.ts";
import { listed } from "../../../policy/match.ts";
import { type Counter, countersOf } from "../../../policy/totals.ts";
import type { TracedCall } from "../calls.ts";
import { keyOf } from "../judge/repeats.ts";
import { callEvent } from "../telling.ts";
import { readExpression, sentence } from "./arguments.ts";
import { covered, type Scope } from "./scope.ts";

interface Sum {
  scope: Pick<Scope, "id" | "label" | "rule" | "ledger">;
  counter: Counter;
  /** Of the calls that took effect, and of those and the ones that may have. */
  sure: number;
  most: number;
  /** The latest calls, with their amounts. */
  parts: [TracedCall, number][];
  keys: Set<string>;
  day: string | undefined;
}

function shareOf(
  scope: Scope,
  { of, by, per }: Counter,
  call: TracedCall,
): { amount: number; group: string; day?: string } | undefined {
  const readings = [of ?? "1", by ?? "null"].map((source) => readExpression(source, call));
  const [given, group] = readings.map((reading) => ("value" in reading ? reading.value : undefined));
  const amount = given instanceof ExactNumber ? Number(given.text) : given;
  const day =
    per === "day" && call.start !== undefined
      ? new Date(Number(call.start / 1_000_000n)).toJSON()?.slice(0, 10)
      : undefined;
  if (typeof amount === "number" && amount >= 0 && group !== undefined && (day || per === "run"))
    return { amount, group: JSON.stringify([day, group]), day };
  const [why] = readings.flatMap((reading) =>
    "hidden" in reading ? reading.hidden : "error" in reading ? reading.error : [],
  );
  scope.ledger.hidden(scope.id, sentence(why ?? `span ${call.spans[0].id} gives no time, or no amount from 0 up`));
  return undefined;
}

function settle({ scope, counter, sure, most, parts, day }: Sum): void {
  const { id, label, ledger, rule } = scope;
  if (most <= Number(counter.atMost)) {
    if (day)
      ledger.hidden(id, "The calls in this file are within the daily limit, but the file need not hold the whole day.");
    else ledger.note(id, "holds");
    return;
  }
  const isCertain = sure > Number(counter.atMost);
  const calls = listed(rule.call).join(", ");
  const what = counter.of === undefined ? `The calls to ${calls} number` : `${counter.of} over ${calls} adds up to`;
  const period = `${day ? `on ${day}` : "in one request"}${counter.by ? ` for one ${counter.by}` : ""}`;
  const caveat = isCertain
    ? ""
    : ` Only ${sure} of that is sure: the rest is from calls in doubt, or that the rule may not mean.`;
  ledger.fault(id, isCertain, () => ({
    subject: calls,
    explanation: `${what} ${isCertain ? sure : most} ${period}, and ${label} allows ${counter.atMost}.${caveat}`,
    remedy: "Reserve each call's share before it is sent, and refuse the call that would pass the limit.",
    events: parts.map(([call, amount]) => callEvent(call, counter.of === undefined ? undefined : `with ${amount}`)),
  }));
}

/** A day's sum runs over all the requests of the file. */
export class Totals {
  readonly #daily = new Map<string, Sum>();

  hear(scope: Scope): void {
    const { id, label, rule, ledger } = scope;
    for (const counter of countersOf(rule)) {
      const sums = counter.per === "day" ? this.#daily : new Map<string, Sum>();
      for (const [call, isSure] of covered(scope, rule.call)) {
        // As in the host, a call that the peer refused gives its share back.
        const share = call.outcome === "reported" ? undefined : shareOf(scope, counter, call);
        if (!share) continue;
        const place = `${id} ${counter.id} ${share.group}`;
        const sum: Sum = sums.get(place) ?? {
          scope: { id, label, rule, ledger },
          counter,
          sure: 0,
          most: 0,
          parts: [],
          keys: new Set(),
          day: share.day,
        };
        sums.set(place, sum);
        add(sum, call, share.amount, isSure);
      }
      if (counter.per === "run") sums.forEach(settle);
    }
  }

  finish(): void {
    this.#daily.forEach(settle);
  }
}

const plus = (a: number, b: number): number => (Number.isFinite(a + b) ? Number(addNumbers(a, b)) : a + b);

/** Attempts under one idempotency key, or of one step of a plan, take effect once between them. */
function add(sum: Sum, call: TracedCall, amount: number, isBound: boolean): void {
  const key = call.spans[0].own
    ? call.callId
    : (keyOf(call) ?? (call.effect === "idempotent" ? call.print : undefined));
  const isNew = (kind: string): boolean =>
    key === undefined || sum.keys.size < sum.keys.add(`${kind} ${call.target.label} ${key}`).size;
  if (isNew("most")) sum.most = plus(sum.most, amount);
  if (isBound && (call.outcome === "ok" || call.outcome === "accepted" || call.hasLanded) && isNew("sure"))
    sum.sure = plus(sum.sure, amount);
  sum.parts = [...sum.parts.slice(1 - traceLimits.findingSpans), [call, amount]];
}
