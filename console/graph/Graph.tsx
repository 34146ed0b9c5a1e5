// A directed graph whose nodes have states. It takes plain props and fetches nothing.
import {
  Background,
  type Node,
  type NodeProps,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
  ViewportPortal,
} from "@xyflow/react";
import { Maximize, Minus, Plus } from "lucide-react";
import {
  type KeyboardEvent,
  memo,
  type ReactNode,
  useCallback,
  useEffect,
  useId,
  useMemo,
  useRef,
  useState,
} from "react";
import { arrange, type Layout, nodeSize, type Point, type Size, scaleToFit } from "./layout.ts";
import { Counts, lookOf, StateIcon } from "./look.tsx";
import type { GraphEdge, GraphNode } from "./types.ts";
import "@xyflow/react/dist/base.css";
import "../styles/theme.css";
import "../styles/graph.css";

export interface GraphProps {
  nodes: GraphNode[];
  edges: GraphEdge[];
  /** Its name for a screen reader. */
  label: string;
  /** It is outlined, and brought into view. */
  selected?: string;
  onSelect?(id: string): void;
  /** It opens at a size that can be read, even if only a part is then in view. */
  legible?: boolean;
}

type Card = Node<{ node: GraphNode; chosen: boolean; entry: boolean }, "card">;

/** Below this zoom no label can be read, so nodes become tiles of colour. */
const tileZoom = 0.35;
const legibleZoom = 0.85;
const margin = 20;
/** Kept free below the graph, for the zoom buttons. */
const footer = 26;

const NodeCard = memo(({ data: { node, chosen, entry } }: NodeProps<Card>) => {
  const { id, label = id, detail, state, badge, counts } = node;
  const { tone, word } = lookOf(state);
  const name = [label, detail, word, ...(counts ?? []).map(([part, count]) => `${count} ${lookOf(part).word}`)]
    .filter(Boolean)
    .join(", ");
  return (
    <button
      type="button"
      className={`graph-node tone-${tone}`}
      data-node={id}
      data-state={state}
      tabIndex={entry ? 0 : -1}
      aria-pressed={chosen}
      title={name}
    >
      <StateIcon state={state} />
      <span className="graph-node-label">{label}</span>
      {badge && <span className="graph-node-badge">{badge}</span>}
      {(counts ?? detail) && <span className="graph-node-detail">{counts ? <Counts counts={counts} /> : detail}</span>}
      {word && <span className="unseen">{word}</span>}
    </button>
  );
});

const nodeTypes = { card: NodeCard };

const Edges = memo(({ layout, selected }: { layout: Layout; selected?: string }) => {
  const arrow = `arrow${useId().replace(/\W/g, "")}`;
  return (
    <svg className="graph-edges" aria-hidden>
      <marker id={arrow} viewBox="0 0 8 8" refX="7" refY="4" markerWidth="5" markerHeight="5" orient="auto">
        <path d="M0 0L8 4L0 8z" />
      </marker>
      {layout.routes.map(({ from, to, path, dashed, far, label, labelAt }, position) => {
        const near = from === selected || to === selected;
        if (far && !near) return null;
        return (
          // biome-ignore lint/suspicious/noArrayIndexKey: two edges may join the same nodes, and none holds state.
          <g key={position} className={`graph-edge${near ? " near" : ""}${dashed ? " dashed" : ""}`}>
            <path d={path} markerEnd={`url(#${arrow})`} />
            {label && labelAt && <text {...labelAt}>{label.length > 24 ? `${label.slice(0, 23)}…` : label}</text>}
          </g>
        );
      })}
    </svg>
  );
});

const headings: Record<string, Point> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};

function neighbour({ places }: Layout, from: Point, heading: Point): string | undefined {
  let best: { id: string; cost: number } | undefined;
  for (const [id, { x, y }] of places) {
    const ahead = (x - from.x) * heading.x + (y - from.y) * heading.y;
    const cost = ahead + Math.abs((x - from.x) * heading.y + (y - from.y) * heading.x) * (heading.x ? 4 : 0.5);
    if (ahead > 1 && cost < (best?.cost ?? Number.POSITIVE_INFINITY)) best = { id, cost };
  }
  return best?.id;
}

/** Keeps the object of each node that has not changed, so that one step's move draws one node again. */
function useCards(nodes: GraphNode[], layout: Layout, selected: string | undefined): Card[] {
  const kept = useRef(new Map<string, { key: string; card: Card }>());
  return useMemo(() => {
    const entryId = selected !== undefined && layout.places.has(selected) ? selected : nodes[0]?.id;
    const earlier = kept.current;
    kept.current = new Map();
    return nodes.map((node) => {
      const position = layout.places.get(node.id) as Point;
      const data = { node, chosen: node.id === selected, entry: node.id === entryId };
      const key = JSON.stringify([position, data]);
      const old = earlier.get(node.id);
      const card: Card = old?.key === key ? old.card : { id: node.id, type: "card", position, data, ...nodeSize };
      kept.current.set(node.id, { key, card });
      return card;
    });
  }, [nodes, layout, selected]);
}

function Canvas({ nodes, edges, selected, onSelect, legible, frame }: GraphProps & { frame: Size }): ReactNode {
  const flow = useReactFlow();
  const shape = JSON.stringify([nodes.map(({ id }) => id), edges]);
  const room = useMemo(
    () => ({
      width: Math.max(frame.width - 2 * margin, 100),
      height: Math.max(frame.height - 2 * margin - footer, 100),
    }),
    [frame],
  );
  const layout = useMemo(() => arrange(...(JSON.parse(shape) as [string[], GraphEdge[]]), room), [shape, room]);
  const cards = useCards(nodes, layout, selected);
  const fitted = useMemo(() => {
    const zoom = Math.min(scaleToFit(layout, room), 1.1);
    return { zoom, x: (frame.width - layout.width * zoom) / 2, y: (frame.height - footer - layout.height * zoom) / 2 };
  }, [layout, room, frame]);
  const first = layout.places.get(nodes[0]?.id ?? "");
  const opening = useMemo(() => {
    if (!legible || fitted.zoom >= legibleZoom) return fitted;
    /** Along one axis: centred if it fits, and else with the first node in view and no room wasted. */
    const offset = (whole: number, room: number, node: number): number =>
      whole <= room ? (room - whole) / 2 : Math.max(room - whole - margin, Math.min(margin, room / 2 - node));
    const zoom = legibleZoom;
    const x = offset(layout.width * zoom, frame.width, ((first?.x ?? 0) + nodeSize.width / 2) * zoom);
    return { zoom, x, y: offset(layout.height * zoom, frame.height - footer, (first?.y ?? 0) * zoom) };
  }, [legible, fitted, layout, frame, first]);
  const [viewport, setViewport] = useState(opening);
  useEffect(() => setViewport(opening), [opening]);

  const reveal = useCallback(
    (place: Point | undefined, zoomMin = 0) =>
      setViewport((now) => {
        if (!place) return now;
        const centre = { x: place.x + nodeSize.width / 2, y: place.y + nodeSize.height / 2 };
        const [x, y] = [place.x * now.zoom + now.x, place.y * now.zoom + now.y];
        const [right, bottom] = [x + nodeSize.width * now.zoom, y + nodeSize.height * now.zoom];
        if (now.zoom >= zoomMin && x >= 0 && y >= 0 && right <= frame.width && bottom <= frame.height) return now;
        const zoom = now.zoom >= zoomMin ? now.zoom : 0.8;
        return { zoom, x: frame.width / 2 - centre.x * zoom, y: frame.height / 2 - centre.y * zoom };
      }),
    [frame],
  );
  useEffect(() => reveal(layout.places.get(selected ?? "")), [selected, layout, reveal]);

  function walk(event: KeyboardEvent<HTMLElement>): void {
    const from = layout.places.get((event.target as HTMLElement).dataset.node ?? "");
    const heading = headings[event.key];
    const id = from && heading && neighbour(layout, from, heading);
    if (!id) return;
    event.preventDefault();
    event.currentTarget.querySelector<HTMLElement>(`[data-node="${CSS.escape(id)}"]`)?.focus({ preventScroll: true });
    reveal(layout.places.get(id), tileZoom);
    onSelect?.(id);
  }

  return (
    <>
      <ReactFlow
        className={viewport.zoom < tileZoom ? "tiles" : undefined}
        nodes={cards}
        nodeTypes={nodeTypes}
        viewport={viewport}
        onViewportChange={setViewport}
        minZoom={Math.min(fitted.zoom, 0.3)}
        maxZoom={1.6}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        elementsSelectable={false}
        disableKeyboardA11y
        deleteKeyCode={null}
        panActivationKeyCode={null}
        zoomOnScroll={layout.packed === true}
        preventScrolling={layout.packed === true}
        onKeyDown={walk}
        onNodeClick={(_, { id }) => {
          reveal(layout.places.get(id), tileZoom);
          onSelect?.(id);
        }}
      >
        {viewport.zoom >= tileZoom && <Background gap={20} />}
        <ViewportPortal>
          <Edges layout={layout} selected={selected} />
        </ViewportPortal>
      </ReactFlow>
      <div className="graph-tools">
        <button type="button" className="icon-button" aria-label="Zoom in" onClick={() => void flow.zoomIn()}>
          <Plus aria-hidden />
        </button>
        <button type="button" className="icon-button" aria-label="Zoom out" onClick={() => void flow.zoomOut()}>
          <Minus aria-hidden />
        </button>
        <button type="button" className="icon-button" aria-label="Fit to view" onClick={() => setViewport(fitted)}>
          <Maximize aria-hidden />
        </button>
      </div>
    </>
  );
}

/** It fills its parent, which must have a height. */
export function Graph(props: GraphProps): ReactNode {
  const [frame, setFrame] = useState<Size>();
  const measure = useCallback((element: HTMLElement) => {
    const observer = new ResizeObserver(() => {
      const { clientWidth: width, clientHeight: height } = element;
      if (width > 0 && height > 0) setFrame({ width, height });
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return (
    <section className="graph" aria-label={props.label} ref={measure}>
      {frame && (
        <ReactFlowProvider>
          <Canvas {...props} frame={frame} />
        </ReactFlowProvider>
      )}
    </section>
  );
}
