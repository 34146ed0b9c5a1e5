import type { ReactNode } from "react";
import { textOf } from "../../../src/common/json.ts";
import type { Run } from "../../../src/journal/run.ts";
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
import { Response, wordsOf } from "./Response.tsx";

export function Activity({ run }: { run: Run }): ReactNode {
  if (run.canceling) return <Loading>Canceling. Nothing new is sent, and calls in flight are asked to stop.</Loading>;
  return run.status === "running" && run.waiting.length === 0 && <Loading>Working on it</Loading>;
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
      <Activity run={run} />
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
      {run.summary && session !== undefined && me.model && run.user === me.user && (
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
