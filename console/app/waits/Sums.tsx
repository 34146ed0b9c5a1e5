import type { ReactNode } from "react";
import { addNumbers, type JsonNumber } from "../../../src/common/number.ts";
import type { Wait } from "../../../src/journal/run.ts";
import { amountOf } from "../../../src/server/amount.ts";
import { counted, grouped, visible } from "../text.ts";

type Call = Pick<Wait, "call" | "args" | "items">;

export function Amount({ args }: Pick<Wait, "args">): ReactNode {
  const amount = amountOf(args);
  return (
    amount && (
      <span className="amount" title={visible(amount.argument)}>
        {grouped(amount.value)} {amount.currency && <small>{visible(amount.currency)}</small>}
      </span>
    )
  );
}

interface Sum {
  call?: string;
  argument: string;
  currency?: string;
  value: JsonNumber;
  count: number;
}

/** Only what is sure to be in one unit is added up: one argument of one capability, in one currency. */
function sumsOf(calls: readonly Call[]): Sum[] {
  const sums = new Map<string, Sum>();
  for (const { call, args } of calls) {
    const amount = amountOf(args);
    if (!amount) continue;
    const key = JSON.stringify([call, amount.argument, amount.currency]);
    const { value = 0, count = 0 } = sums.get(key) ?? {};
    sums.set(key, { ...amount, call, value: addNumbers(value, amount.value), count: count + 1 });
  }
  return [...sums.values()];
}

export function Sums({ waits }: { waits: readonly Call[] }): ReactNode {
  const calls = waits.flatMap(
    (wait): Call | Call[] => wait.items?.map(({ args }) => ({ call: wait.call, args })) ?? wait,
  );
  const sums = sumsOf(calls);
  const without = calls.length - sums.reduce((all, { count }) => all + count, 0);
  return (
    <>
      {sums.map(({ call = "", argument, currency, value, count }) => (
        <span key={`${call} ${argument} ${currency}`} className="sum">
          <span className="muted">Sum</span>{" "}
          <strong className="amount">
            {grouped(value)} {currency && <small>{visible(currency)}</small>}
          </strong>{" "}
          <span className="muted">
            in {counted(count, "call")} of {visible(call)}
            {argument !== "amount" && `, as ${visible(argument)}`}
          </span>
        </span>
      ))}
      {sums.length > 0 && without > 0 && <span className="sum muted">{counted(without, "call")} with no amount</span>}
    </>
  );
}
