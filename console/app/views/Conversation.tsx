// The requests of one dialogue, each with what came of it.
import type { ReactNode } from "react";
import type { Run } from "../../../src/journal/run.ts";
import type { DialogueTurn, Identity } from "../../../src/server/api-types.ts";
import { Pill } from "../../graph/look.tsx";
import { useResource, useTitle } from "../hooks.ts";
import { Composer } from "../parts/Composer.tsx";
import { Loaded } from "../parts/States.tsx";
import { Time } from "../parts/Values.tsx";
import { useFollowed } from "../run/follow.ts";
import { standingOf } from "../run/graph.ts";
import { Activity } from "../run/Overview.tsx";
import { Response } from "../run/Response.tsx";
import { counted, visible } from "../text.ts";
import { RunWaits } from "../waits/RunWaits.tsx";

function Turn({ turn, children }: { turn: DialogueTurn; children?: ReactNode }): ReactNode {
  return (
    <li className="stack">
      <h2 className="said prose">{visible(turn.request ?? "A written plan")}</h2>
      <div className="card padded stack">
        <p className="actions">
          <Pill state={standingOf(turn)} />
          <span className="muted">
            <Time iso={turn.started} />
          </span>
          <a href={`#/runs/${turn.run}`}>See its steps</a>
        </p>
        {children}
        <Response run={turn} />
      </div>
    </li>
  );
}

function LastTurn({ turn, me }: { turn: DialogueTurn; me: Identity }): ReactNode {
  const { run } = useFollowed(turn.run);
  return (
    <Turn turn={run ?? turn}>
      {run && <RunWaits run={run} me={me} />}
      {run && <Activity run={run} />}
    </Turn>
  );
}

export function Conversation({ id, me }: { id: string; me: Identity }): ReactNode {
  // The last request is followed as it happens, so the list need only hear of new ones.
  const dialogue = useResource<{ turns: DialogueTurn[]; earlier: number }>(`runs/${id}/dialogue`, 30_000);
  const { session, user } = useResource<Run>(`runs/${id}`).data ?? {};
  useTitle("Conversation");
  return (
    <div className="page slim">
      <header className="page-head">
        <h1>Conversation</h1>
        <a href="#/">Start a new one</a>
      </header>
      <Loaded resource={dialogue}>
        {({ turns, earlier }) => (
          <>
            {earlier > 0 && <p className="muted">{counted(earlier, "earlier request")} can be found under Runs.</p>}
            <ul className="stack loose">
              {turns.map((turn) =>
                turn === turns.at(-1) ? (
                  <LastTurn key={turn.run} turn={turn} me={me} />
                ) : (
                  <Turn key={turn.run} turn={turn} />
                ),
              )}
            </ul>
          </>
        )}
      </Loaded>
      {session !== undefined && user === me.user && (
        <Composer
          label="Follow-up request"
          placeholder="Follow up"
          session={session}
          draft={session}
          onStarted={() => {}}
        />
      )}
    </div>
  );
}
