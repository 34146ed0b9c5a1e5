import { type ReactNode, useState } from "react";
import { lookOf, Pill } from "../../graph/look.tsx";
import type { GraphNode } from "../../graph/types.ts";
import { useSome } from "../parts/Values.tsx";

interface StepListProps {
  nodes: GraphNode[];
  selected?: string;
  onSelect(id: string): void;
}

export function StepList({ nodes, selected, onSelect }: StepListProps): ReactNode {
  const [query, setQuery] = useState("");
  const fits = ({ id, detail, state }: GraphNode): boolean =>
    `${id} ${detail} ${lookOf(state).word}`.toLowerCase().includes(query.trim().toLowerCase());
  const [shown, more] = useSome(nodes.filter(fits), 100);
  return (
    <div className="step-list">
      {nodes.length > 10 && (
        <input
          type="search"
          aria-label="Filter steps"
          placeholder="Filter by name, call or state"
          value={query}
          onChange={(event) => setQuery(event.target.value)}
        />
      )}
      {shown.map(({ id, detail, state = "planned" }) => (
        <button key={id} type="button" className="row" aria-pressed={id === selected} onClick={() => onSelect(id)}>
          <strong className="clip">{id}</strong>
          <code className="clip muted">{detail}</code>
          <Pill state={state} />
        </button>
      ))}
      {shown.length === 0 && <p className="muted">Nothing matches.</p>}
      {more}
    </div>
  );
}
