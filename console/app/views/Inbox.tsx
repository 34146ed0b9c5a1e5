import { Inbox as InboxIcon } from "lucide-react";
import type { ReactNode } from "react";
import type { Identity, InboxItem } from "../../../src/server/api-types.ts";
import { type Resource, useTitle } from "../hooks.ts";
import { Empty, Loaded } from "../parts/States.tsx";
import { useSome } from "../parts/Values.tsx";
import { WaitCard } from "../parts/WaitCard.tsx";
import { visible } from "../text.ts";

function Waits({ items, me }: { items: InboxItem[]; me: Identity }): ReactNode {
  const [shown, more] = useSome(items, 30);
  return (
    <>
      {shown.map((item) => (
        <WaitCard key={`${item.run} ${item.id}`} run={item.run} wait={item} answerable={item.answerable}>
          <p className="muted clip">
            {item.user === me.user ? "Your run" : `A run of ${item.user}`}:{" "}
            {item.title ? <a href={`#/runs/${item.run}`}>{visible(item.title)}</a> : <code>{item.run}</code>}
          </p>
        </WaitCard>
      ))}
      {more}
    </>
  );
}

export function Inbox({ inbox, me }: { inbox: Resource<{ waiting: InboxItem[] }>; me: Identity }): ReactNode {
  useTitle("Inbox");
  return (
    <div className="page slim">
      <header className="page-head">
        <h1>Inbox</h1>
      </header>
      <Loaded resource={inbox}>
        {({ waiting }) => {
          // The oldest run first, so that a new wait does not push its button under the pointer.
          const order = [...new Set(waiting.map(({ run }) => run))].reverse();
          const rank = new Map(order.map((run, position) => [run, position]));
          const items = waiting.toSorted((a, b) => (rank.get(a.run) ?? 0) - (rank.get(b.run) ?? 0));
          const mine = items.filter(({ answerable }) => answerable);
          const others = items.filter(({ answerable }) => !answerable);
          return (
            <>
              {mine.length === 0 && (
                <Empty title="Nothing waits for you" Icon={InboxIcon}>
                  Approvals, questions and writes in doubt appear here.
                </Empty>
              )}
              <Waits items={mine} me={me} />
              {others.length > 0 && <h2 className="eyebrow">Waiting for others</h2>}
              <Waits items={others} me={me} />
            </>
          );
        }}
      </Loaded>
    </div>
  );
}
