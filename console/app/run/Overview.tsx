import type { ReactNode } from "react";
import { textOf } from "../../../src/common/json.ts";
import { needsPerson } from "../../../src/journal/questions.ts";
import type { Run, Wait } from "../../../src/journal/run.ts";
import { filesOfRun } from "../../../src/journal/run-files.ts";
import type { Identity } from "../../../src/server/api-types.ts";
import { Composer } from "../parts/Composer.tsx";
import { Files } from "../parts/Files.tsx";
import { Tally } from "../parts/Properties.tsx";
import { Section } from "../parts/Section.tsx";
import { Loading, Problems } from "../parts/States.tsx";
import { Arguments, Time, useSome, Value } from "../parts/Values.tsx";
import { visible } from "../text.ts";
import { RunWaits } from "../waits/RunWaits.tsx";
import { Settle } from "./Mend.tsx";
import { Response, wordsOf } from "./Response.tsx";

/** A wait that nobody answers: time, an event or another run ends it. */
function Pause({ wait: { kind, step, label, prompt, event, earlier, expires } }: { wait: Wait }): ReactNode {
  const when = <Time iso={expires} exact />;
  return (
    <p className="note prose tone-idle">
      <strong>{visible(label ?? step ?? "")}</strong> {kind === "timer" && <>sleeps until {when}.</>}
      {event && (
        <>
          waits for the event <code>{visible(event.name)}</code> with the key <code>{visible(event.key)}</code>, until{" "}
          {when}.
        </>
      )}
      {kind === "key" && (
        <>
          waits for another call. {visible(prompt)} {earlier && <a href={`#/runs/${earlier.run}`}>See that run</a>}
        </>
      )}
    </p>
  );
}

export function Activity({ run }: { run: Run }): ReactNode {
  const [pauses, more] = useSome(
    run.waiting.filter((wait) => !needsPerson(wait)),
    5,
  );
  if (run.canceling && run.waiting.length > 0)
    return <p className="muted">It is canceled, and ends once this is answered.</p>;
  if (run.canceling) return <Loading>Canceling. Nothing new is sent, and calls in flight are asked to stop.</Loading>;
  return (
    <>
      {pauses.map((wait) => (
        <Pause key={wait.id} wait={wait} />
      ))}
      {more}
      {run.status === "running" && run.waiting.length === 0 && <Loading>Working on it</Loading>}
    </>
  );
}

function Answers({ run: { run, answers } }: { run: Run }): ReactNode {
  const [shown, more] = useSome(answers, 10);
  if (answers.length === 0) return null;
  return (
    <Section title="Answers">
      <ul className="stack">
        {shown.map(({ wait, step, by, at, value, reason, blanket }) => (
          <li key={wait} className="prose">
            <strong>{by}</strong> answered <code>{visible(textOf(value).slice(0, 200))}</code>
            {blanket && " in advance, with --yes,"} for <a href={`#/inbox/${run}/${wait}`}>{step ?? "the request"}</a>
            <br />
            <span className="muted">
              <Time iso={at} exact />
            </span>
            {reason && <q>{visible(reason)}</q>}
          </li>
        ))}
      </ul>
      {more}
    </Section>
  );
}

export function Overview({ run, me }: { run: Run; me: Identity }): ReactNode {
  const { inputs = {}, session } = run;
  // What a run that stopped short has in its place is some earlier step's result.
  const output = run.status === "completed" ? (run.output ?? null) : null;
  const files = filesOfRun({ ...run, waiting: [] });
  return (
    <div className="stack loose">
      <RunWaits run={run} me={me} />
      <Settle run={run} />
      <Activity run={run} />
      {run.undoneBy && (
        <p className="note tone-wait">
          Another run takes back its writes. <a href={`#/runs/${run.undoneBy}`}>See how far that has come</a>.
        </p>
      )}
      <Problems problems={run.problems} />
      <Response run={run} />
      {output !== null && (typeof output !== "string" || output.trim() !== wordsOf(run)) && (
        <Section title="Output">
          <Value value={output} />
        </Section>
      )}
      {run.omitted && (
        <p className="muted">
          The output is too large for this page. <code>hostproof show {run.run} --json</code> prints it.
        </p>
      )}
      {files.length > 0 && (
        <Section title="Files">
          <Files run={run.run} files={files} />
        </Section>
      )}
      <Answers run={run} />
      {run.properties.length > 0 && (
        <Section title="Checks">
          <Tally judged={run.properties} />
        </Section>
      )}
      {Object.keys(inputs).length > 0 && (
        <Section title="Inputs">
          <Arguments args={inputs} />
        </Section>
      )}
      {run.summary && session !== undefined && !run.gateway && me.model && run.user === me.user && (
        <Composer
          label="Follow-up request"
          placeholder="Follow up"
          session={session}
          draft={session}
          onStarted={() => location.assign(`#/ask/${run.run}`)}
        />
      )}
    </div>
  );
}
