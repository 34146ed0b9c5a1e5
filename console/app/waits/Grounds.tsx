// What a person needs beside the arguments in order to judge a call.
import type { ReactNode } from "react";
import type { Evidence, Wait } from "../../../src/journal/run.ts";
import { Diff } from "../parts/Diff.tsx";
import { useSome } from "../parts/Values.tsx";
import { visible } from "../text.ts";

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

export function Grounds({ wait: { evidence = [], diff } }: { wait: Wait }): ReactNode {
  const [shown, more] = useSome(evidence, 10);
  return (
    <>
      {shown.map((one) => (
        <Source key={`${one.argument} ${one.from} ${one.excerpt}`} {...one} />
      ))}
      {more}
      {diff && <Diff diff={diff} />}
    </>
  );
}
