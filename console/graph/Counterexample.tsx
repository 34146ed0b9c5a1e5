// A counterexample played on a graph. It takes plain props and fetches nothing.
import { Repeat } from "lucide-react";
import { type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import { Graph } from "./Graph.tsx";
import { Player } from "./Player.tsx";
import type { GraphEdge, GraphNode, Scene } from "./types.ts";

export interface CounterexampleProps {
  /** With no nodes, only the scenes are shown. */
  nodes: GraphNode[];
  edges: GraphEdge[];
  scenes: Scene[];
  /** The scenes from here on repeat forever. Equal to their number when the last state stays forever. */
  loopStart?: number;
}

/** It opens at its last scene. Give it a `key`, so that another counterexample starts afresh. */
export function Counterexample({ nodes, edges, scenes, loopStart }: CounterexampleProps): ReactNode {
  const [index, setIndex] = useState(Math.max(0, scenes.length - 1));
  const [inTerms, setInTerms] = useState(false);
  const texts = scenes.map(({ text, plain = text }) => (inTerms ? text : plain));
  const list = useRef<HTMLOListElement>(null);
  const shown = useMemo(() => {
    const states = new Map<string | undefined, string>();
    for (const { step, state } of scenes.slice(0, index + 1)) if (state) states.set(step, state);
    return nodes.map((node) => ({ ...node, state: states.get(node.id) ?? node.state }));
  }, [nodes, scenes, index]);
  useEffect(() => {
    // Not scrollIntoView, which would move the whole page too.
    const item = list.current?.children[index] as HTMLElement | undefined;
    if (item) list.current?.scrollTo({ top: item.offsetTop - list.current.clientHeight / 2 });
  }, [index]);

  if (scenes.length === 0) return <p className="muted">It is broken in the initial state.</p>;
  return (
    <div className={`counterexample${nodes.length > 0 ? "" : " bare"}`}>
      {nodes.length > 0 && (
        <Graph
          nodes={shown}
          edges={edges}
          selected={scenes[index]?.step}
          label="The counterexample on the graph"
          legible
        />
      )}
      <ol className="scenes" ref={list} aria-label="The counterexample's events">
        {texts.map((text, position) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: a scene is its place in the sequence.
          <li key={position} className={position >= (loopStart ?? scenes.length) ? "looped" : undefined}>
            {position === loopStart && (
              <span className="loop-mark">
                <Repeat aria-hidden /> From here it repeats forever
              </span>
            )}
            <button
              type="button"
              aria-current={position === index ? "step" : undefined}
              tabIndex={position === index ? 0 : -1}
              onClick={() => setIndex(position)}
            >
              <span className="scene-number">{position + 1}</span>
              {text}
            </button>
            {loopStart === scenes.length && position === scenes.length - 1 && (
              <span className="loop-mark">
                <Repeat aria-hidden /> It stays so forever
              </span>
            )}
          </li>
        ))}
      </ol>
      <Player
        label="Position in the counterexample"
        count={scenes.length}
        index={index}
        text={texts[index] ?? ""}
        onIndex={setIndex}
        loopStart={loopStart}
      >
        {scenes.some(({ plain }) => plain) && (
          <button type="button" className="link" onClick={() => setInTerms(!inTerms)}>
            {inTerms ? "Plain words" : "Paper's terms"}
          </button>
        )}
      </Player>
    </div>
  );
}
