// A playbook, or a plan that is pasted in: its graph, what the model checker says of it, and a form to run it.
import { FilePen, Play, ShieldCheck } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { type JsonObject, stringifyJson } from "../../../src/common/json.ts";
import type { PlanInput } from "../../../src/plan/types.ts";
import type { PlanReport, PlaybookSummary } from "../../../src/server/api-types.ts";
import { Counterexample } from "../../graph/Counterexample.tsx";
import { Graph } from "../../graph/Graph.tsx";
import { Pill } from "../../graph/look.tsx";
import type { Scene } from "../../graph/types.ts";
import { ApiError, asApiError, post } from "../api.ts";
import { useDraft } from "../draft.ts";
import { openRun, type Resource, useResource, useStart, useTitle } from "../hooks.ts";
import { type Field, Fields, readFields } from "../parts/Fields.tsx";
import { type Judged, needsAttention, Properties } from "../parts/Properties.tsx";
import { Folded } from "../parts/Section.tsx";
import { Empty, Loaded, Problems } from "../parts/States.tsx";
import { graphOf, marked } from "../run/graph.ts";
import { counted, visible } from "../text.ts";

const sample = `steps:
  name: { call: host/ask, with: { prompt: What is your name? } }
  greet: { call: host/value, with: { text: "Hello, \${{ steps.name.output }}" } }
`;

function RunForm({
  inputs = {},
  asked,
  form,
}: {
  inputs?: Record<string, PlanInput>;
  /** What to run. It rejects if that is no longer what the page shows. */
  asked(): Promise<object>;
  form: string;
}): ReactNode {
  const { start, busy, error } = useStart(openRun);
  const fields = Object.entries(inputs).map(
    ([name, input]): Field => ({ name, label: name, schema: input as JsonObject, required: false }),
  );
  return (
    <>
      <form
        className="form"
        onSubmit={(event) => {
          event.preventDefault();
          const dryRun = (event.nativeEvent as SubmitEvent).submitter?.getAttribute("name") === "dryRun";
          start(
            readFields(event.currentTarget, fields).then(async (inputs) => ({ ...(await asked()), inputs, dryRun })),
          );
        }}
      >
        <Fields fields={fields} form={form} />
        <button type="submit" className="button primary" aria-disabled={busy}>
          <Play aria-hidden /> Run
        </button>
        <button type="submit" name="dryRun" className="button" aria-disabled={busy}>
          Plan only
        </button>
      </form>
      <Problems problems={error?.problems} alert />
    </>
  );
}

function Sentences({ items }: { items: string[] }): ReactNode {
  return (
    <ul className="sentences muted">
      {items.map((item) => (
        <li key={item}>{item}</li>
      ))}
    </ul>
  );
}

function Verdicts({ report }: { report: PlanReport }): ReactNode {
  const [played, setPlayed] = useState<Judged | undefined>(() =>
    report.properties.find(({ verdict, counterexample }) => verdict === "violated" && counterexample),
  );
  const stage = useRef<HTMLDivElement>(null);
  const graph = graphOf(report.steps);
  const faults = report.properties.filter(({ verdict }) => verdict === "violated");
  return (
    <>
      <div ref={stage} className="stack">
        {played?.counterexample ? (
          <>
            <div className="actions spread">
              <h2>How it could break {played.id === "policy" ? "a rule" : `"${played.id}"`}</h2>
              <button type="button" className="link" onClick={() => setPlayed(undefined)}>
                Show the plan
              </button>
            </div>
            <Counterexample
              key={report.properties.indexOf(played as PlanReport["properties"][number])}
              {...graph}
              scenes={played.counterexample.events as Scene[]}
              loopStart={played.counterexample.loopStart}
            />
          </>
        ) : (
          <div className="card plan-graph">
            <Graph {...marked(graph, faults)} selected={faults[0]?.step} label="The plan" />
          </div>
        )}
      </div>
      <section className="card padded stack loose">
        <div>
          <h2>What was checked</h2>
          <p className="muted">Your rules and the host's own promises, also for calls that fail or go silent.</p>
        </div>
        <Properties
          judged={report.properties}
          onPlay={(judged) => {
            setPlayed(judged);
            stage.current?.scrollIntoView({ block: "start" });
          }}
        />
        <Folded title="What the check rests on">
          <Sentences
            items={[
              `The model checker explored ${counted(report.states, "state")}.`,
              ...report.composed,
              ...report.assumed,
            ]}
          />
        </Folded>
      </section>
    </>
  );
}

/** A report is given only for the very thing that it is about. One that comes after that has changed is dropped. */
function useReport(kind: "playbook" | "source", subject: string | undefined, times = 0): Resource<PlanReport> {
  const [state, setState] = useState<Resource<PlanReport> & { subject?: string }>({});
  // biome-ignore lint/correctness/useExhaustiveDependencies: each click on Check asks again.
  useEffect(() => {
    let isCurrent = true;
    const settle = (result: Resource<PlanReport>): void => void (isCurrent && setState({ ...result, subject }));
    setState({});
    if (subject !== undefined)
      post<PlanReport>("verify", { [kind]: subject }).then(
        (data) => settle({ data }),
        (error) => settle({ error: asApiError(error) }),
      );
    return () => {
      isCurrent = false;
    };
  }, [kind, subject, times]);
  return subject !== undefined && state.subject === subject ? state : {};
}

function verdictOf({ data, error }: Resource<PlanReport>): [state: string, words: string] {
  if (!data) return error ? ["violated", "It could not be checked"] : ["running", "Checking"];
  if (!data.holds) return ["violated", "It did not pass"];
  return data.properties.some(needsAttention)
    ? ["possible", "It passed, with warnings"]
    : ["holds", "It passed every check"];
}

function Verdict(report: Resource<PlanReport>): ReactNode {
  const [state, words] = verdictOf(report);
  return (
    <span role="status">
      <Pill state={state}>{words}</Pill>
    </span>
  );
}

/** Why it did not pass, in plain words. */
function Findings({ data, error }: Resource<PlanReport>): ReactNode {
  const told = new Set(data?.problems.map(({ step }) => step));
  const others =
    data?.properties.filter(({ verdict, step }) => verdict === "violated" && !(step && told.has(step))) ?? [];
  const problems = data?.problems.map((one) =>
    one.step && !one.cause.includes(`"${one.step}"`) ? { ...one, cause: `Step "${one.step}": ${one.cause}` } : one,
  );
  return (
    <>
      <Problems problems={error?.problems ?? problems} alert />
      {others.map(({ id, explanation, counterexample }) => (
        <p key={`${id} ${explanation}`} className="note prose tone-bad">
          {visible((!counterexample && explanation) || `Its calls can happen in a way that breaks "${id}".`)}
        </p>
      ))}
    </>
  );
}

function Playbook({ playbook: { name, description, inputs, phrases } }: { playbook: PlaybookSummary }): ReactNode {
  const [changes, setChanges] = useState(0);
  const report = useReport("playbook", name, changes);
  /** The server takes up an edited playbook without a restart. */
  async function asked(): Promise<object> {
    const now = report.data && (await post<PlanReport>("verify", { playbook: name }));
    if (stringifyJson(now?.plan ?? null) === stringifyJson(report.data?.plan ?? null)) return { playbook: name };
    setChanges(changes + 1);
    const cause = "This playbook has changed since the page was opened, so nothing ran.";
    throw new ApiError(409, [{ code: "PLAN_CHANGED", cause, remedy: "Look at it as it is now, and run it again." }]);
  }
  return (
    <>
      <section className="card padded stack">
        <div>
          <div className="line">
            <h2 className="clip">{name}</h2>
            <Verdict {...report} />
          </div>
          <p className="muted">{description}</p>
        </div>
        {phrases.length > 0 && (
          <p className="actions">
            {phrases.map((phrase) => (
              <span key={phrase} className="tag tone-idle">
                {phrase}
              </span>
            ))}
          </p>
        )}
        <RunForm inputs={report.data?.plan.inputs ?? inputs} asked={asked} form={`playbook ${name}`} />
        <Findings {...report} />
      </section>
      {report.data && <Verdicts report={report.data} />}
    </>
  );
}

function Written(): ReactNode {
  const [source, setSource] = useDraft("plan source", sample);
  const [isChecked, setChecked] = useDraft("plan checked");
  const [times, setTimes] = useState(0);
  const report = useReport("source", isChecked ? source : undefined, times);
  const plan = report.data?.holds ? report.data.plan : undefined;
  return (
    <>
      <section className="card padded stack">
        <label className="field">
          <span>A plan, in YAML or JSON</span>
          <textarea
            className="source"
            rows={9}
            spellCheck={false}
            value={source}
            onChange={({ target }) => {
              setChecked("");
              setSource(target.value);
            }}
          />
        </label>
        <div className="actions">
          <button
            type="button"
            className="button"
            onClick={() => {
              setChecked("yes");
              setTimes(times + 1);
            }}
          >
            <ShieldCheck aria-hidden /> Check
          </button>
          {isChecked && <Verdict {...report} />}
        </div>
        <Findings {...report} />
        {plan && <RunForm inputs={plan.inputs} asked={async () => ({ plan })} form="written" />}
      </section>
      {report.data && <Verdicts report={report.data} />}
    </>
  );
}

/** No encoded name can be this. */
const written = "+";

export function Plans({ chosen }: { chosen: string | undefined }): ReactNode {
  const list = useResource<{ playbooks: PlaybookSummary[] }>("playbooks");
  useTitle("Plans");
  return (
    <div className="page">
      <header className="page-head">
        <h1>Plans</h1>
      </header>
      <Loaded resource={list}>
        {({ playbooks }) => {
          const paths = playbooks.map(({ name }) => encodeURIComponent(name));
          const path = chosen ?? paths[0] ?? written;
          const playbook = playbooks[paths.indexOf(path)];
          const link = (to: string): object => ({
            href: `#/plans/${to}`,
            "aria-current": to === path ? "page" : undefined,
          });
          return (
            <>
              <nav className="chips" aria-label="Plans">
                {playbooks.map(({ name }) => (
                  <a key={name} {...link(encodeURIComponent(name))}>
                    {name}
                  </a>
                ))}
                <a {...link(written)}>
                  <FilePen aria-hidden /> Write a plan
                </a>
              </nav>
              {playbook && <Playbook key={playbook.name} playbook={playbook} />}
              {!playbook && (path === written ? <Written /> : <Empty title="There is no such playbook" />)}
            </>
          );
        }}
      </Loaded>
    </div>
  );
}
