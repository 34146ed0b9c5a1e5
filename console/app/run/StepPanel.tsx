import type { ReactNode } from "react";
import type { Run, RunStep } from "../../../src/journal/run.ts";
import { stepNamed } from "../../../src/journal/run-steps.ts";
import type { RunEvent } from "../../../src/server/api-types.ts";
import { lookOf, Pill } from "../../graph/look.tsx";
import { useResource } from "../hooks.ts";
import { Files } from "../parts/Files.tsx";
import { Section } from "../parts/Section.tsx";
import { Loading, Problems } from "../parts/States.tsx";
import { Arguments, Value } from "../parts/Values.tsx";
import { visible } from "../text.ts";
import { Cancel } from "./Cancel.tsx";
import type { Progress } from "./follow.ts";
import { baseOf, hasEnded } from "./graph.ts";
import { Journal } from "./Journal.tsx";
import { StepList } from "./StepList.tsx";

interface StepPanelProps {
  run: Run;
  /** A step, or an item such as `files[2]`. */
  id: string | undefined;
  events: RunEvent[];
  at: number;
  progress?: Progress;
  /** The run is shown as it is now. */
  present: boolean;
  onSelect(id: string): void;
  onGo(seq: number): void;
}

const own = <T,>(record: Record<string, T> | undefined, key: string): T | undefined =>
  record && Object.hasOwn(record, key) ? record[key] : undefined;

const effects = { none: "None", done: "It happened", unknown: "Unknown" };

export function StepPanel({ run, id, events, at, progress, present, onSelect, onGo }: StepPanelProps): ReactNode {
  const step = id === undefined ? undefined : stepNamed(run, id);
  // Items are read one at a time. The state is in the path so that the step is read again when it changes.
  const path =
    step?.omitted && !step.items
      ? `runs/${run.run}/steps/${encodeURIComponent(id ?? "")}?state=${step.state}`
      : undefined;
  const whole = useResource<RunStep>(path);
  if (id === undefined)
    return <p className="muted">Choose a step of the plan, to see what went in and what came out.</p>;
  const written = own(run.plan?.steps, baseOf(id));
  const definition = written && (
    <Section title="As planned">
      <Value value={written} />
    </Section>
  );
  if (!step)
    return (
      <div className="stack loose">
        <h2>{id}</h2>
        {definition}
      </div>
    );
  const { call, state, attempts, effect, origins, reason, history, items, files } = step;
  const { args, output } = whole.data ?? step;
  const isCut = (whole.data ?? step).omitted?.includes("output");
  const parents = id === baseOf(id) ? [...step.needs, ...step.after] : [baseOf(id)];
  return (
    <div className="stack loose">
      <header>
        <div className="actions spread">
          <h2>{id}</h2>
          <Pill state={state} />
        </div>
        <code className="muted">{visible(call)}</code>
      </header>
      {reason && <p className={`note prose tone-${lookOf(state).tone}`}>{visible(reason)}</p>}
      {present && progress && state === "IN_PROGRESS" && (
        <label className="field">
          <span className="prose">{visible(progress.message ?? "Progress")}</span>
          <progress value={progress.fraction} />
        </label>
      )}
      <dl className="facts">
        <dt>Attempts</dt>
        <dd>{attempts}</dd>
        <dt>Effect</dt>
        <dd>{effects[effect]}</dd>
        {parents.length > 0 && <dt>{id === baseOf(id) ? "Follows" : "Item of"}</dt>}
        {parents.length > 0 && (
          <dd className="actions">
            {parents.slice(0, 20).map((parent) => (
              <button key={parent} type="button" className="link" onClick={() => onSelect(parent)}>
                {parent}
              </button>
            ))}
            {parents.length > 20 && `and ${parents.length - 20} more`}
          </dd>
        )}
      </dl>
      {path && !whole.data && (whole.error ? <Problems problems={whole.error.problems} alert /> : <Loading />)}
      {args && (
        <Section title="Arguments">
          <Arguments args={args} origins={origins} />
        </Section>
      )}
      {items && (
        <Section title="Items">
          <StepList
            nodes={items.map((item, index) => ({ id: `${id}[${index}]`, state: item.state, detail: "" }))}
            onSelect={onSelect}
          />
        </Section>
      )}
      {files && files.length > 0 && (
        <Section title="Files">
          <Files run={run.run} files={files} />
        </Section>
      )}
      {state === "COMPLETED" && !isCut && (
        <Section title="Output">
          <Value value={output} />
        </Section>
      )}
      <Section title="Lifecycle">
        <p className="muted">{history.map((entered) => lookOf(entered).word).join(" → ")}</p>
        <Journal
          events={events.filter(({ step, moves }) => step === id || moves.some((move) => move.step === id))}
          from={run.started}
          at={at}
          onGo={onGo}
        />
      </Section>
      {definition}
      {present && !hasEnded(step) && <Cancel run={run.run} step={id} />}
    </div>
  );
}
