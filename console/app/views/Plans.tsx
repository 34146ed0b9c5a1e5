// A playbook, or a plan that is pasted in: its graph, what the model checker says of it, and a form to run it.
import { FilePen, Play, ShieldCheck } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import type { JsonObject } from "../../../src/common/json.ts";
import type { PlanInput } from "../../../src/plan/types.ts";
import type { PlanReport, PlaybookSummary } from "../../../src/server/api-types.ts";
import { Counterexample } from "../../graph/Counterexample.tsx";
import { Graph } from "../../graph/Graph.tsx";
import type { Scene } from "../../graph/types.ts";
import { post } from "../api.ts";
import { useAction, useResource, useStart, useTitle } from "../hooks.ts";
import { type Field, Fields, readFields } from "../parts/Fields.tsx";
import { type Judged, Properties } from "../parts/Properties.tsx";
import { Section } from "../parts/Section.tsx";
import { Empty, Loaded, Loading, Problems } from "../parts/States.tsx";
import { graphOf } from "../run/graph.ts";
import { counted } from "../text.ts";

const sample = `steps:
  name: { call: host/ask, with: { prompt: What is your name? } }
  greet: { call: host/value, with: { text: "Hello, \${{ steps.name.output }}" } }
`;

function RunForm({ inputs = {}, asked }: { inputs?: Record<string, PlanInput>; asked: object }): ReactNode {
  const { start, busy, error } = useStart();
  const fields = Object.entries(inputs).map(
    ([name, input]): Field => ({ name, label: name, schema: input as JsonObject, required: false }),
  );
  return (
    <>
      <form
        className="form"
        onSubmit={(event) => {
          event.preventDefault();
          start(readFields(event.currentTarget, fields).then((inputs) => ({ ...asked, inputs })));
        }}
      >
        <Fields fields={fields} />
        <button type="submit" className="button primary" aria-disabled={busy}>
          <Play aria-hidden /> Run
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
  return (
    <>
      <div ref={stage} className="stack">
        {played?.counterexample ? (
          <>
            <div className="actions spread">
              <h2>Counterexample to {played.id}</h2>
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
            <Graph {...graph} label="The plan" />
          </div>
        )}
      </div>
      <Problems problems={report.problems} />
      <section className="card padded stack loose">
        <div>
          <h2>{report.holds ? "Nothing is violated" : "This plan did not pass"}</h2>
          <p className="muted">The model checker explored {counted(report.states, "state")}.</p>
        </div>
        <Properties
          judged={report.properties}
          onPlay={(judged) => {
            setPlayed(judged);
            stage.current?.scrollIntoView({ block: "start" });
          }}
        />
        <Section title="What follows by composition">
          <Sentences items={report.composed} />
        </Section>
        <Section title="What is assumed">
          <Sentences items={report.assumed} />
        </Section>
      </section>
    </>
  );
}

function useReport(): { report?: PlanReport; status: ReactNode; check(body: object): void; forget(): void } {
  const [report, setReport] = useState<PlanReport>();
  const { busy, error, perform } = useAction();
  const [check] = useState(() => (body: object) => {
    setReport(undefined);
    perform(async () => setReport(await post<PlanReport>("verify", body)));
  });
  const status = busy ? <Loading>Checking the plan</Loading> : <Problems problems={error?.problems} alert />;
  return { report, status, check, forget: () => setReport(undefined) };
}

function Playbook({ playbook: { name, description, inputs, phrases } }: { playbook: PlaybookSummary }): ReactNode {
  const { report, status, check } = useReport();
  useEffect(() => check({ playbook: name }), [check, name]);
  return (
    <>
      <section className="card padded stack">
        <div>
          <h2>{name}</h2>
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
        <RunForm inputs={inputs} asked={{ playbook: name }} />
      </section>
      {status}
      {report && <Verdicts report={report} />}
    </>
  );
}

function Written(): ReactNode {
  const { report, status, check, forget } = useReport();
  return (
    <>
      <section className="card padded stack">
        <form
          className="stack"
          onSubmit={(event) => {
            event.preventDefault();
            check({ source: new FormData(event.currentTarget).get("source") });
          }}
        >
          <label className="field">
            <span>A plan, in YAML or JSON</span>
            <textarea
              className="source"
              name="source"
              rows={9}
              spellCheck={false}
              defaultValue={sample}
              onChange={forget}
            />
          </label>
          <button type="submit" className="button">
            <ShieldCheck aria-hidden /> Check
          </button>
        </form>
        {report?.holds && <RunForm inputs={report.plan.inputs} asked={{ plan: report.plan }} />}
      </section>
      {status}
      {report && <Verdicts report={report} />}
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
