// What a person needs beside the arguments in order to judge a call.
import type { ReactNode } from "react";
import type { Earlier, Evidence, Wait } from "../../../src/journal/run.ts";
import { Pill } from "../../graph/look.tsx";
import { Diff } from "../parts/Diff.tsx";
import { Arguments, Time, useSome } from "../parts/Values.tsx";
import { visible } from "../text.ts";
import { Amount, Sums } from "./Sums.tsx";

function Source({ argument, from, excerpt, found, usedBefore }: Evidence): ReactNode {
  const source = from === "request" ? "the request" : <code>{visible(from)}</code>;
  return (
    <figure className="evidence">
      <figcaption>
        {argument === undefined ? (
          <>Text from {source} decided that this call is made.</>
        ) : (
          <>
            <strong>{visible(argument)}</strong> {found ? "stands in" : "does not stand in"} {source}
            {found ? "." : ": the model worked it out, or made it up."}
          </>
        )}{" "}
        {usedBefore !== undefined && (
          <span className={`tag tone-${usedBefore ? "idle" : "bad"}`}>
            {usedBefore ? "used before" : "never used before"}
          </span>
        )}
      </figcaption>
      {excerpt && <blockquote className="prose">{visible(excerpt)}</blockquote>}
    </figure>
  );
}

const effects = {
  done: ["completed", "done before"],
  unknown: ["unknown", "sent before, effect unknown"],
  none: ["canceled", "no effect"],
} as const;

function EarlierCall({ run, step, effect, at, result }: Earlier): ReactNode {
  return (
    <div className="evidence">
      <p className="actions">
        <Pill state={effects[effect][0]}>{effects[effect][1]}</Pill>
        <span>
          in <a href={`#/runs/${run}?${new URLSearchParams({ tab: "Step", step })}`}>run {run}</a>, on{" "}
          <Time iso={at} exact />
        </span>
      </p>
      {result && <blockquote className="prose">{visible(result)}</blockquote>}
    </div>
  );
}

function Items({ wait, items }: { wait: Wait; items: NonNullable<Wait["items"]> }): ReactNode {
  const [shown, more] = useSome(items, 3);
  return (
    <>
      <p className="sums">
        <Sums waits={[wait]} />
      </p>
      <ol className="chosen whole">
        {shown.map(({ id, step, label, args, earlier }) => (
          <li key={id} className="stack">
            <p className="subject">
              <strong>{visible(label ?? step)}</strong> <Amount args={args} />
            </p>
            <Arguments args={args ?? {}} />
            {earlier && <EarlierCall {...earlier} />}
          </li>
        ))}
      </ol>
      {more}
    </>
  );
}

export function Grounds({ wait }: { wait: Wait }): ReactNode {
  const { evidence = [], diff, earlier, items } = wait;
  const [shown, more] = useSome(evidence, 10);
  return (
    <>
      {items ? <Items wait={wait} items={items} /> : earlier && <EarlierCall {...earlier} />}
      {shown.map((one) => (
        <Source key={`${one.argument} ${one.from} ${one.excerpt}`} {...one} />
      ))}
      {more}
      {diff && <Diff diff={diff} />}
    </>
  );
}
