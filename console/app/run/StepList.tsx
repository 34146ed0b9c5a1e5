import { type ReactNode, useState } from "react";
import { Counts, lookOf, Pill } from "../../graph/look.tsx";
import type { GraphNode } from "../../graph/types.ts";
import { useSome } from "../parts/Values.tsx";
import { countsOf } from "./graph.ts";

export function Census({ nodes }: { nodes: readonly GraphNode[] }): ReactNode {
  return (
    <p className="actions">
      {countsOf(nodes).map(([state, count]) => (
        <Pill key={state} state={state}>
          {count.toLocaleString("en")} {lookOf(state).word}
        </Pill>
      ))}
    </p>
  );
}

interface StepListProps {
  nodes: GraphNode[];
  /** The name of its filter. */
  label: string;
  selected?: string;
  onSelect(id: string): void;
}

export function StepList({ nodes, label, selected, onSelect }: StepListProps): ReactNode {
  const [query, setQuery] = useState("");
  const fits = ({ id, label = "", detail, state, counts = [] }: GraphNode): boolean =>
    [id, label, detail, lookOf(state).word, ...counts.map(([part]) => lookOf(part).word)]
      .join(" ")
      .toLowerCase()
      .includes(query.trim().toLowerCase());
  const [shown, more] = useSome(nodes.filter(fits), 100);
  return (
    <div className="step-list">
      {nodes.length > 10 && (
        <input
          type="search"
          aria-label={label}
          placeholder="Filter by name, call or state"
          value={query}
          onChange={(event) => setQuery(event.target.value)}
        />
      )}
      {shown.map(({ id, label = id, detail, badge, counts, state = "planned" }) => (
        <button key={id} type="button" className="row" aria-pressed={id === selected} onClick={() => onSelect(id)}>
          <strong className="clip">{label}</strong>
          {counts ? (
            <Counts counts={counts} />
          ) : (
            <code className="clip muted">{[detail, badge].filter(Boolean).join(" · ")}</code>
          )}
          <Pill state={state} />
        </button>
      ))}
      {shown.length === 0 && <p className="muted">Nothing matches.</p>}
      {more}
    </div>
  );
}
