import type { Trace } from "../../logic/explore.ts";
import type { Counterexample } from "../../logic/report.ts";
import type { PathEvent } from "../report/types.ts";
import type { Move, Workflow } from "./types.ts";

/** A node that starts and ends with nothing in between gets one line. */
function told(moves: readonly Move[], workflow: Workflow): PathEvent[] {
  const events = moves.flatMap(({ shown }) => shown);
  const isIdle = ({ node, state, text }: PathEvent, next?: PathEvent): boolean =>
    state === "running" && text === `${node} starts` && next?.node === node;
  return events
    .filter((event, index) => !isIdle(event, events[index + 1]))
    .map((event) => {
      const place = event.node === undefined ? undefined : workflow.placeOf(event.node);
      return place?.line ? { ...event, place } : event;
    });
}

/** A path in the workflow's own words. */
export function pathOf({ events, loopStart }: Trace<unknown, Move>, workflow: Workflow): Counterexample {
  if (loopStart === undefined) return { events: told(events, workflow) };
  const stem = told(events.slice(0, loopStart), workflow);
  return { events: [...stem, ...told(events.slice(loopStart), workflow)], loopStart: stem.length };
}
