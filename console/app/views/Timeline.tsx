// The calls that an outside agent made in one session of the gateway, in order.
import type { ReactNode } from "react";
import type { Run } from "../../../src/journal/run.ts";
import type { Identity, Timeline as Session } from "../../../src/server/api-types.ts";
import { Pill } from "../../graph/look.tsx";
import { useResource, useTitle } from "../hooks.ts";
import { beforeOf, Pager } from "../parts/Filters.tsx";
import { Loaded } from "../parts/States.tsx";
import { Arguments, Time } from "../parts/Values.tsx";
import { useRoute } from "../route.ts";
import { counted, visible } from "../text.ts";
import { RunWaits } from "../waits/RunWaits.tsx";

function Waits({ id, me }: { id: string; me: Identity }): ReactNode {
  const run = useResource<Run>(`runs/${id}`, 3000).data;
  return run && <RunWaits run={run} me={me} />;
}

function Call({ call, me }: { call: Session["calls"][number]; me: Identity }): ReactNode {
  const { run, status, started, args = {}, origins, effect, reason } = call;
  return (
    <li className="card padded stack">
      <div className="actions">
        <h2>
          <a href={`#/runs/${run}`}>{visible(call.call)}</a>
        </h2>
        <Pill state={status} />
        {effect === "unknown" && status !== "running" && <Pill state="unknown">effect unknown</Pill>}
        <span className="muted">
          <Time iso={started} exact />
        </span>
      </div>
      {status === "waiting" ? (
        <Waits id={run} me={me} />
      ) : (
        <>
          {Object.keys(args).length > 0 && <Arguments args={args} origins={origins} />}
          {reason && <p>{visible(reason)}</p>}
        </>
      )}
    </li>
  );
}

export function Timeline({ id, me }: { id: string; me: Identity }): ReactNode {
  const query = new URLSearchParams(beforeOf(useRoute().query));
  const timeline = useResource<Session>(`runs/${id}/timeline?${query}`, 3000);
  useTitle("Session");
  return (
    <div className="page slim">
      <Loaded resource={timeline}>
        {({ session, user, total, earlier, calls }) => (
          <>
            <header className="page-head">
              <h1>Session {visible(session)}</h1>
              <p className="muted">
                {counted(total, "call")} as {user}
                {calls.length < total && `, of which ${earlier + 1} to ${earlier + calls.length} are shown`}
              </p>
            </header>
            <ul className="stack">
              {calls.map((call) => (
                <Call key={call.run} call={call} me={me} />
              ))}
            </ul>
            <Pager next={earlier > 0 ? calls[0]?.run : undefined} />
          </>
        )}
      </Loaded>
    </div>
  );
}
