import type { ReactNode } from "react";
import type { RunEvent } from "../../../src/server/api-types.ts";
import { counted, span, visible } from "../text.ts";

interface JournalProps {
  events: RunEvent[];
  /** When the run started. */
  from: string;
  /** The event on show. */
  at: number;
  onGo(seq: number): void;
}

const pageSize = 200;

/** Of a long journal, the page that holds the event on show. */
export function Journal({ events, from, at, onGo }: JournalProps): ReactNode {
  const position = Math.max(
    0,
    events.findLastIndex(({ seq }) => seq <= at),
  );
  const first = position - (position % pageSize);
  const [before, after] = [events[first - 1], events[first + pageSize]];
  return (
    <div>
      {before && (
        <button type="button" className="link more" onClick={() => onGo(before.seq)}>
          {counted(first, "earlier event")}
        </button>
      )}
      <ol className="scenes journal">
        {events.slice(first, first + pageSize).map(({ seq, at: time, text }) => (
          <li key={seq}>
            <button type="button" aria-current={seq === at ? "step" : undefined} onClick={() => onGo(seq)}>
              <span className="scene-number">{seq + 1}</span>
              <span>{visible(text)}</span>
              <time dateTime={time} title={new Date(time).toLocaleString()}>
                {span(from, time)}
              </time>
            </button>
          </li>
        ))}
      </ol>
      {after && (
        <button type="button" className="link more" onClick={() => onGo(after.seq)}>
          {counted(events.length - first - pageSize, "later event")}
        </button>
      )}
    </div>
  );
}
