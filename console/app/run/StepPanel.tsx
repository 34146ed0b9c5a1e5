import type { ReactNode } from "react";
import type { Run, RunStep } from "../../../src/journal/run.ts";
import { stepNamed } from "../../../src/journal/run-steps.ts";
import { blockOf, findStep, stepNameOf } from "../../../src/plan/blocks.ts";
import type { RunEvent } from "../../../src/server/api-types.ts";
import { lookOf, Pill } from "../../graph/look.tsx";
import { useResource } from "../hooks.ts";
import { Files } from "../parts/Files.tsx";
import { Folded, Section } from "../parts/Section.tsx";
import { Loading, Problems } from "../parts/States.tsx";
import { Arguments, Value } from "../parts/Values.tsx";
import { visible } from "../text.ts";
import { Cancel } from "./Cancel.tsx";
import type { Progress } from "./follow.ts";
import { baseOf, hasEnded, nodeOf, ownerOf, partsOf, waitKindsOf } from "./graph.ts";
import { Journal } from "./Journal.tsx";
import { Census, StepList } from "./StepList.tsx";

interface StepPanelProps {
  run: Run;
  /** A step, or an item such as `files[2]`. */
  id: string | undefined;
  events: RunEvent[];
  at: number;
  progress?: Progress;
  /** The run as it is now, which `run` may be an earlier state of. */
  now: Run;
  onSelect(id: string): void;
  onGo(seq: number): void;
}

/** An event can move many steps. These are the events of one, each with only its own part of the text. */
function eventsOf(name: string, run: Run, events: RunEvent[]): RunEvent[] {
  const nameOf = ({ step, plan }: RunEvent["parts"][number]): string =>
    Object.hasOwn(run.steps, `p${plan}.${baseOf(step)}`) ? `p${plan}.${step}` : step;
  return events.flatMap((event) => {
    const part = event.parts.find((one) => name.endsWith(one.step) && nameOf(one) === name);
    return part ? { ...event, text: part.text } : [];
  });
}

const effects = { none: "None", done: "It happened", unknown: "Unknown" };

export function StepPanel({ run, id, events, at, progress, now, onSelect, onGo }: StepPanelProps): ReactNode {
  const present = run === now;
  const step = id === undefined ? undefined : stepNamed(run, id);
  // Items are read one at a time. The state is in the path so that the step is read again when it changes.
  const path =
    step?.omitted && !step.counts
      ? `runs/${run.run}/steps/${encodeURIComponent(id ?? "")}?state=${step.state}`
      : undefined;
  const whole = useResource<RunStep>(path);
  if (id === undefined)
    return <p className="muted">Choose a step of the plan, to see what went in and what came out.</p>;
  const plan = run.plan ?? now.plan;
  const written = plan && findStep(blockOf(plan), stepNameOf(id))?.step;
  const definition = written && (
    <Folded title="As it is written in the plan">
      <Value value={written} />
    </Folded>
  );
  if (!step)
    return (
      <div className="stack loose">
        <h2>{id}</h2>
        {definition}
      </div>
    );
  const { adopted, label, state, attempts, effect, origins, reason, history, files } = step;
  const waits = waitKindsOf(run);
  const { state: standing = state, detail } = nodeOf(id, step, waits);
  const parts = partsOf(id, step, waits);
  const owner = ownerOf(id);
  const { args, output } = whole.data ?? step;
  const isCut = (whole.data ?? step).omitted?.includes("output");
  const parents = owner ? [owner] : [...step.needs, ...step.after];
  return (
    <div className="stack loose">
      <header>
        <div className="actions spread">
          <h2>{visible(label ?? id)}</h2>
          <Pill state={standing} />
        </div>
        <code className="muted">{label === undefined ? detail : `${id}, ${detail}`}</code>
      </header>
      {reason && <p className={`note prose tone-${lookOf(standing).tone}`}>{visible(reason)}</p>}
      {present && progress && state === "IN_PROGRESS" && (
        <label className="field">
          <span className="prose">{visible(progress.message ?? "Progress")}</span>
          <progress value={progress.fraction} />
        </label>
      )}
      <dl className="facts">
        {adopted && <dt>Result of</dt>}
        {adopted && (
          <dd>
            <a href={`#/runs/${adopted}`}>run {adopted}</a>. This run sent nothing.
          </dd>
        )}
        <dt>Attempts</dt>
        <dd>{attempts}</dd>
        <dt>Effect</dt>
        <dd>{effects[effect]}</dd>
        {parents.length > 0 && <dt>{owner ? "Part of" : "Follows"}</dt>}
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
      {parts.length > 0 && (
        <Section title={step.series ? "Reads" : step.items ? "Items" : "Steps"}>
          <div className="stack">
            <Census nodes={parts} />
            <StepList nodes={parts} label="Filter items" onSelect={onSelect} />
          </div>
        </Section>
      )}
      {files && files.length > 0 && (
        <Section title="Files">
          <Files run={run.run} files={files} />
        </Section>
      )}
      {state === "COMPLETED" && !isCut && !now.erased && (
        <Section title="Output">
          <Value value={output} />
        </Section>
      )}
      <Section title="What happened">
        <Journal events={eventsOf(id, now, events)} from={run.started} at={at} onGo={onGo} />
      </Section>
      <Folded title="Its states, in the paper's terms">
        <p className="value">{history.join(" → ")}</p>
      </Folded>
      {definition}
      {present && !hasEnded(step) && <Cancel run={run} step={id} />}
    </div>
  );
}
