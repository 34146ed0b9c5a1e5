import { Workflow } from "lucide-react";
import { type ReactNode, useMemo, useRef, useState } from "react";
import { needsPerson } from "../../../src/journal/questions.ts";
import type { Run } from "../../../src/journal/run.ts";
import type { Identity, Outline, RunEvent } from "../../../src/server/api-types.ts";
import { Counterexample } from "../../graph/Counterexample.tsx";
import { Graph } from "../../graph/Graph.tsx";
import { Pill } from "../../graph/look.tsx";
import { Player } from "../../graph/Player.tsx";
import { useResource, useTitle } from "../hooks.ts";
import { Properties } from "../parts/Properties.tsx";
import { Empty, Loading, Problems } from "../parts/States.tsx";
import { Switch, Tabs } from "../parts/Tabs.tsx";
import { Time, Value } from "../parts/Values.tsx";
import { setQuery, useRoute } from "../route.ts";
import { counted, span, visible } from "../text.ts";
import { Cancel } from "./Cancel.tsx";
import { type Followed, useFollowed, usePast } from "./follow.ts";
import { baseOf, type Drawing, graphOf, graphOfRun, isOpen, marked, outlineOf, standingOf } from "./graph.ts";
import { Journal } from "./Journal.tsx";
import { Retry } from "./Mend.tsx";
import { Overview } from "./Overview.tsx";
import { Census, StepList } from "./StepList.tsx";
import { StepPanel } from "./StepPanel.tsx";

const tabs = ["Overview", "Step", "Checks", "Journal", "Plan"] as const;

const hasSteps = ({ steps }: Run): boolean => Object.keys(steps).length > 0;

function Heading({ run, last, isDoubted }: { run: Run; last: RunEvent | undefined; isDoubted: boolean }): ReactNode {
  const title = visible((run.request ?? run.plan?.name ?? run.plan?.description ?? "A written plan").slice(0, 1000));
  useTitle(title.slice(0, 80));
  return (
    <header className="run-head">
      <div>
        <div className="run-title">
          <h1 title={title}>{title}</h1>
          <span role="status">
            <Pill state={standingOf(run)} />
            {isDoubted && <Pill state="unknown">effect unknown</Pill>}
          </span>
        </div>
        <p className="meta">
          <code>{run.run}</code>
          <span>{run.user}</span>
          <Time iso={run.started} />
          {last?.status && <span>took {span(run.started, last.at)}</span>}
          {run.planner && <span>{visible(run.planner)}</span>}
          {run.tokens > 0 && <span>{counted(run.tokens, "token")}</span>}
          {run.retryOf && <a href={`#/runs/${run.retryOf}`}>follows {run.retryOf}</a>}
          {run.erased && <span>its data was erased</span>}
          {run.undoOf && <a href={`#/runs/${run.undoOf}`}>undoes {run.undoOf}</a>}
          {run.gateway && <a href={`#/sessions/${run.run}`}>Session {visible(run.session ?? "")}</a>}
          {run.session !== undefined && !run.gateway && <a href={`#/ask/${run.run}`}>Conversation</a>}
        </p>
      </div>
      <div className="actions">
        {isOpen(run) && !run.canceling && <Cancel run={run} />}
        <Retry run={run} />
      </div>
    </header>
  );
}

/** Where no step exists, because the plan was declined or is yet to start, the plan's bare outline. */
function useDrawing(run: Run, shown: Run): Drawing {
  const bare = run.plan && !hasSteps(run) && run.status !== "running";
  const outline = useResource<{ steps: Outline[] }>(bare ? `runs/${run.run}/outline` : undefined).data?.steps;
  return useMemo(
    () => (hasSteps(shown) ? graphOfRun(shown) : marked(graphOf(outline ?? outlineOf(run)), bare ? run.problems : [])),
    [run, shown, outline, bare],
  );
}

function Opened({ run, events, progress, me }: Followed & { run: Run; me: Identity }): ReactNode {
  const { query } = useRoute();
  const tab = tabs.find((name) => name === query.get("tab")) ?? "Overview";
  const layout = query.has("list") ? "List" : "Graph";
  const selected = query.get("step") ?? undefined;
  const setTab = (name: string): void => setQuery({ tab: name === "Overview" ? undefined : name });
  const [rewound, setRewound] = useState<number>();
  const details = useRef<HTMLElement>(null);
  const shown = usePast(run.run, rewound) ?? run;
  const drawing = useDrawing(run, shown);
  const last = events.length - 1;
  const at = rewound ?? last;
  const trace = run.problems.find((problem) => problem.trace?.length)?.trace;
  const isDoubted = useMemo(() => graphOfRun(run).nodes.some(({ state }) => state === "unknown"), [run]);

  const go = (seq: number): void => setRewound(seq < last ? seq : undefined);
  const select = (id: string): void => {
    setQuery({ step: id, tab: "Step" });
    // On a narrow screen the details lie above the plan. The keyboard stays where it is.
    if (!document.activeElement?.matches(":focus-visible")) details.current?.scrollIntoView({ block: "nearest" });
  };
  const chosen = selected ?? (rewound === undefined ? undefined : events[at]?.step);
  const steps = { nodes: drawing.nodes, selected: chosen && baseOf(chosen), onSelect: select };

  function canvas(): ReactNode {
    if (drawing.nodes.length > 0)
      return layout === "Graph" ? (
        <Graph {...steps} edges={drawing.edges} label="The plan" />
      ) : (
        <StepList {...steps} label="Filter steps" />
      );
    if (run.status === "running") return <Loading>Planning</Loading>;
    return (
      <Empty title={isOpen(run) ? "No plan yet" : "No plan was made"} Icon={Workflow}>
        {isOpen(run) ? "It needs an answer first." : "Nothing was sent."}
      </Empty>
    );
  }

  return (
    <div className="run">
      <Heading run={run} last={events.at(-1)} isDoubted={isDoubted} />
      {trace && !hasSteps(run) ? (
        <section className="run-trace">
          <h2>How this plan could break the policy</h2>
          <Counterexample {...drawing} scenes={trace} />
        </section>
      ) : (
        <section className="card stage">
          {drawing.nodes.length > 0 && (
            <header>
              <Census nodes={drawing.nodes} />
              <Switch
                label="Show the plan as"
                names={["Graph", "List"]}
                chosen={layout}
                onChoose={(name) => setQuery({ list: name === "List" ? "1" : undefined })}
              />
            </header>
          )}
          <div className="canvas">{canvas()}</div>
          {events.length > 0 && (
            <Player
              label="Position in the journal"
              count={events.length}
              index={at}
              text={visible(events[at]?.text ?? "")}
              onIndex={go}
            >
              {rewound !== undefined && (
                <button type="button" className="link" onClick={() => go(last)}>
                  Back to now
                </button>
              )}
            </Player>
          )}
        </section>
      )}
      <section className="card details" aria-label="Details" ref={details}>
        <h2 className="unseen">Details</h2>
        <Tabs
          label="Details"
          names={tabs}
          counts={{ Overview: run.waiting.filter(needsPerson).length }}
          chosen={tab}
          onChoose={setTab}
        >
          {tab === "Overview" && <Overview run={run} me={me} />}
          {tab === "Step" && (
            <StepPanel
              key={chosen}
              run={shown}
              id={chosen}
              events={events}
              at={at}
              progress={progress.get(chosen ?? "")}
              now={run}
              onSelect={select}
              onGo={go}
            />
          )}
          {tab === "Checks" && <Properties judged={shown.properties} />}
          {tab === "Journal" && <Journal events={events} from={run.started} at={at} onGo={go} />}
          {tab === "Plan" && (run.plan ? <Value value={run.plan} /> : <p className="muted">There is no plan.</p>)}
        </Tabs>
      </section>
    </div>
  );
}

export function RunPage({ id, me }: { id: string; me: Identity }): ReactNode {
  const followed = useFollowed(id);
  const { run, error } = followed;
  if (run) return <Opened {...followed} run={run} me={me} />;
  if (error?.status === 404)
    return (
      <Empty level="h1" title="There is no such run">
        It may be another user's. <a href="#/runs">See your runs</a>.
      </Empty>
    );
  return <div className="page">{error ? <Problems problems={error.problems} alert /> : <Loading />}</div>;
}
