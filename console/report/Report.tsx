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

/** A property's own sentence would read as good news, so one that is broken is headed by what was found. */
function findingOf({ id, verdict, title, formula, explanation }: Entry): string {
  const rule = title ?? formula ?? id;
  if (verdict === "holds") return rule;
  if (verdict === "not-exercised") return `Not put to the test: ${rule}`;
  if (verdict !== "violated" && verdict !== "possible") return `Cannot tell: ${rule}`;
  // The finding is the explanation's first sentence, unless that is a caveat on the next.
  const [first, second] = explanation?.split(/(?<=\.) (?=[A-Z"])/) ?? [];
  const found = second?.startsWith("If ") && first?.startsWith("The file") ? `${first} ${second}` : first;
  return found ?? `${verdict === "violated" ? "Broken" : "May be broken"}: ${rule}`;
}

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
        {entries.map((one, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: the list never changes, and ids repeat.
          <button key={index} type="button" aria-current={index === chosen || undefined} onClick={() => choose(index)}>
            <strong>{[one.id, one.step].filter(Boolean).join(" · ")}</strong>
            <Pill state={one.verdict} />
            <span className="muted">{findingOf(one)}</span>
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
  const heading = findingOf(entry);
  const rest = (explanation ?? plainly[verdict] ?? "").replace(heading, "").trim();
  const canNarrow = onPath.length > 0 && onPath.length < nodes.length;
  return (
    <article>
      <h2>
        {heading} <Pill state={verdict}>{vacuous ? "holds vacuously" : undefined}</Pill>
      </h2>
      {rest && <p>{rest}</p>}
      <details className="muted">
        <summary>What was checked{place?.line !== undefined && `, at line ${place.line}`}</summary>
        <p>
          {id}: {title} <code>{formula}</code>
        </p>
      </details>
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
            <Graph nodes={marked} edges={edges} selected={step} label="The graph" legible />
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
