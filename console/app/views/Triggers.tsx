// What starts runs by itself, and the notices that have not arrived.
import { Play, Zap } from "lucide-react";
import type { ReactNode } from "react";
import type { Firing, Identity, TriggerSummary, UndeliveredNotice } from "../../../src/server/api-types.ts";
import { Pill } from "../../graph/look.tsx";
import { post } from "../api.ts";
import { useResource, useTitle } from "../hooks.ts";
import { Confirmed } from "../parts/Decide.tsx";
import { Folded } from "../parts/Section.tsx";
import { Empty, Loaded, Problems } from "../parts/States.tsx";
import { Time, useSome } from "../parts/Values.tsx";
import { counted, visible } from "../text.ts";

/** A firing says that a run began, and not how it went, so none is green. */
function Fired({
  firing: { at, status, run, by, count = 1, problem },
  isReadable,
}: {
  firing: Firing;
  isReadable: boolean;
}): ReactNode {
  return (
    <div>
      <p className="actions">
        <Pill state={status}>{count > 1 ? `${count} ${status}` : undefined}</Pill>
        <Time iso={at} exact />
        {by && <span className="muted">by {by}</span>}
        {run && (isReadable ? <a href={`#/runs/${run}`}>See the run</a> : <code>{run}</code>)}
      </p>
      {problem && <p className="muted prose">{visible(problem.cause)}</p>}
    </div>
  );
}

function Trigger({ trigger, me }: { trigger: TriggerSummary; me: Identity }): ReactNode {
  const { name, kind, description, cron, timezone, path, playbook, event, user, next, last, firings, runnable } =
    trigger;
  const isReadable = user === me.user || me.scopes === undefined;
  return (
    <section className="card padded stack" aria-label={name}>
      <header className="line">
        <h2 className="clip">{name}</h2>
        <span className="tag tone-idle">{kind}</span>
        {runnable && (
          <span className="apart">
            <Confirmed
              label={
                <>
                  <Play aria-hidden /> Run now
                </>
              }
              title={`Run ${name} now?`}
              yes="Yes, run it"
              onConfirm={() => post(`triggers/${encodeURIComponent(name)}/run`, {})}
            >
              <p className="muted">
                It starts the playbook {playbook} as {user}. Its schedule stays as it is.
              </p>
            </Confirmed>
          </span>
        )}
      </header>
      {description && <p className="muted prose">{visible(description)}</p>}
      <dl className="facts">
        <dt>When</dt>
        <dd>
          <code>{cron ?? `POST ${path}`}</code> {timezone}
        </dd>
        <dt>Does</dt>
        <dd>{playbook ? `Runs ${playbook} as ${user}` : `Delivers the event ${event}`}</dd>
        {next && <dt>Next</dt>}
        {next && (
          <dd>
            <Time iso={next} exact />
          </dd>
        )}
        <dt>Last</dt>
        <dd>{last ? <Fired firing={last} isReadable={isReadable} /> : "It has not fired yet."}</dd>
      </dl>
      {firings.length > 1 && (
        <Folded title="Earlier firings">
          <div className="stack">
            {firings.slice(1).map((firing) => (
              <Fired key={`${firing.at} ${firing.run}`} firing={firing} isReadable={isReadable} />
            ))}
          </div>
        </Folded>
      )}
    </section>
  );
}

function Undelivered({ notices }: { notices: UndeliveredNotice[] }): ReactNode {
  const [shown, more] = useSome(notices, 20);
  return (
    <section className="stack" id="notices">
      <h2>Notices that could not be delivered</h2>
      {shown.map(({ id, to, at, run, text, tries, next, problem }) => (
        <article key={id ?? `${to} ${at} ${text}`} className="card padded stack">
          <p className="prose">{visible(text)}</p>
          <p className="muted">
            To {visible(to)}, <Time iso={at} />. It has failed {counted(tries, "time")}
            {next && (
              <>
                , and is tried again on <Time iso={next} exact />
              </>
            )}
            . {run && <a href={`#/runs/${run}`}>See the run</a>}
          </p>
          <Problems problems={problem && [problem]} />
        </article>
      ))}
      {more}
    </section>
  );
}

export function Triggers({ me, undelivered }: { me: Identity; undelivered: UndeliveredNotice[] }): ReactNode {
  const list = useResource<{ triggers: TriggerSummary[] }>("triggers", 3000);
  useTitle("Triggers");
  return (
    <div className="page slim">
      <header className="page-head">
        <h1>Triggers</h1>
      </header>
      <Loaded resource={list}>
        {({ triggers }) =>
          triggers.length > 0 ? (
            triggers.map((trigger) => <Trigger key={trigger.name} trigger={trigger} me={me} />)
          ) : (
            <Empty title="No triggers" Icon={Zap}>
              Schedules and webhooks are set under <code>triggers</code> in the config.
            </Empty>
          )
        }
      </Loaded>
      {undelivered.length > 0 && <Undelivered notices={undelivered} />}
    </div>
  );
}
