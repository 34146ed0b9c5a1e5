import type { ReactNode } from "react";
import type { Run } from "../../../src/journal/run.ts";
import type { Identity } from "../../../src/server/api-types.ts";
import { useKept } from "../kept.ts";
import { useSome } from "../parts/Values.tsx";
import { Batch } from "./Batch.tsx";
import { WaitCard } from "./WaitCard.tsx";
import { askedIn, goesInBatch, keyOf, useReports } from "./waits.ts";

/** A run's waits. One that ends while it is on the page stays in its place. */
export function RunWaits({ run, me }: { run: Run; me: Identity }): ReactNode {
  const open = askedIn(run, me);
  const kept = useKept(open, keyOf);
  const [shown, more] = useSome(kept, 10);
  const reports = useReports(shown.filter(({ gone }) => gone).map(({ key }) => key));
  const batch = open.filter(goesInBatch);
  if (kept.length === 0) return null;
  return (
    <>
      <div className="line waits-head">
        <h2 className="clip">
          {open.length > 1 ? (
            <a href={`#/inbox?find=${run.run}${open.some(({ answerable }) => answerable) ? "" : "&kind=others"}`}>
              {open.length.toLocaleString("en")} waiting
            </a>
          ) : open.length > 0 ? (
            "Waiting"
          ) : (
            "No longer waiting"
          )}
        </h2>
        <Batch waits={batch} noun="all" hidden={batch.length < 2} />
      </div>
      {shown.map(({ key, item, gone }) => (
        <WaitCard key={key} wait={item} me={me} ended={gone} report={reports.get(key)} />
      ))}
      {more}
    </>
  );
}
