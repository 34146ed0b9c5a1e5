// The page that `check --html` and `audit --html` write.
import { type ReactNode, useState } from "react";
import type { Entry, Page } from "../../src/inspect/report/page.ts";
import { Counterexample } from "../graph/Counterexample.tsx";
import { Graph } from "../graph/Graph.tsx";
import { Pill } from "../graph/look.tsx";
import "./report.css";

const order = ["violated", "inconclusive", "possible", "pending", "unobservable", "holds", "not-exercised"];

/** Past this many, a graph that fits the page cannot be read, so it opens on the path alone. */
const legibleNodes = 12;

const plainly: Record<string, string> = {
  holds: "Nothing that was checked breaks it.",
  "not-exercised": "Nothing here puts it to the test.",
  unobservable: "The file does not show enough to tell.",
  inconclusive: "A limit was reached before it was decided.",
};

export function Report({ page }: { page: Page }): ReactNode {
  const entries = page.entries.toSorted((left, right) => order.indexOf(left.verdict) - order.indexOf(right.verdict));
  const [chosen, choose] = useState(0);
  const entry = entries[chosen];
  const tallies = order.map((verdict) => ({ verdict, count: entries.filter((one) => one.verdict === verdict).length }));
  return (
    <div className="report">
      <header>
        <div>
          <h1>{page.source ?? page.file}</h1>
          <p className="muted">
            {["hostproof", page.source && page.file, page.states > 0 && `${page.states.toLocaleString("en-US")} states`]
              .filter(Boolean)
              .join(" · ")}
          </p>
        </div>
        <p className="tallies">
          {tallies
            .filter(({ count }) => count > 0)
            .map(({ verdict, count }) => (
              <Pill key={verdict} state={verdict}>
                {count} {verdict === "holds" && count > 1 ? "hold" : verdict.replace("-", " ")}
              </Pill>
            ))}
        </p>
      </header>
      <nav aria-label="Properties">
        {entries.map(({ id, step, verdict, title, formula }, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: the list never changes, and ids repeat.
          <button key={index} type="button" aria-current={index === chosen || undefined} onClick={() => choose(index)}>
            <strong>{[id, step].filter(Boolean).join(" · ")}</strong>
            <Pill state={verdict} />
            <span className="muted">{title ?? formula}</span>
          </button>
        ))}
      </nav>
      <main>
        {entry && <Details key={chosen} entry={entry} page={page} />}
        <Notes heading="Problems" notes={page.problems.map(({ cause, remedy }) => `${cause} ${remedy}`)} />
        <Notes heading="Assumed" notes={page.assumptions ?? []} />
      </main>
    </div>
  );
}

function Details({ entry, page }: { entry: Entry; page: Page }): ReactNode {
  const { id, title, formula, verdict, vacuous, explanation, remedy, place, step, played } = entry;
  const { nodes, edges } = played?.graph ?? page.graph ?? { nodes: [], edges: [] };
  const marked = nodes.map((node) => (node.id === step ? { ...node, badge: id } : node));
  const [whole, setWhole] = useState(nodes.length <= legibleNodes);
  const onPath = marked.filter((node) => node.id === step || played?.scenes.some((scene) => scene.step === node.id));
  const canNarrow = onPath.length > 0 && onPath.length < nodes.length;
  return (
    <article>
      <h2>
        {title ?? id} <Pill state={verdict}>{vacuous ? "holds vacuously" : undefined}</Pill>
      </h2>
      <p className="muted">
        <code>{formula}</code>
        {place?.line !== undefined && ` · line ${place.line}`}
      </p>
      <p>{explanation ?? plainly[verdict]}</p>
      {remedy && (
        <p className="fix">
          <strong>Fix</strong> {remedy}
        </p>
      )}
      {played && (
        <div className="path-head">
          <h3>{played.kind}</h3>
          {canNarrow && (
            <label>
              <input type="checkbox" checked={whole} onChange={({ target }) => setWhole(target.checked)} /> Show all{" "}
              {nodes.length} nodes
            </label>
          )}
        </div>
      )}
      {played ? (
        <Counterexample
          nodes={whole || !canNarrow ? marked : onPath}
          edges={edges}
          scenes={played.scenes}
          loopStart={played.loopStart}
        />
      ) : (
        nodes.length > 0 && (
          <div className="whole">
            <Graph nodes={marked} edges={edges} selected={step} label="The graph" />
          </div>
        )
      )}
      {page.leftOut > 0 && <p className="muted">{page.leftOut.toLocaleString("en-US")} more nodes are not drawn.</p>}
    </article>
  );
}

function Notes({ heading, notes }: { heading: string; notes: string[] }): ReactNode {
  if (notes.length === 0) return null;
  return (
    <section>
      <h2>{heading}</h2>
      <ul className="muted">
        {[...new Set(notes)].map((note) => (
          <li key={note}>{note}</li>
        ))}
      </ul>
    </section>
  );
}
