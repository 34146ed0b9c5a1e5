// A list to choose from, beside the one wait that the address names. Only that wait has buttons, and it never changes by itself.
import { ArrowLeft, Inbox as InboxIcon, MousePointerClick } from "lucide-react";
import { memo, type ReactNode, useCallback, useEffect, useMemo, useRef, useState } from "react";
import { stringifyJson } from "../../../src/common/json.ts";
import { compareNumbers } from "../../../src/common/number.ts";
import { amountOf } from "../../../src/server/amount.ts";
import type { Identity, InboxItem, WaitReport } from "../../../src/server/api-types.ts";
import { Pill } from "../../graph/look.tsx";
import { type Resource, useTitle } from "../hooks.ts";
import { useKept } from "../kept.ts";
import { named, Pick, Search } from "../parts/Filters.tsx";
import { Empty, Loaded, Loading } from "../parts/States.tsx";
import { Time, useSome } from "../parts/Values.tsx";
import { useRoute, withQuery } from "../route.ts";
import { visible } from "../text.ts";
import { Batch } from "../waits/Batch.tsx";
import { Result } from "../waits/Ending.tsx";
import { Amount, Sums } from "../waits/Sums.tsx";
import { kindOf, WaitCard } from "../waits/WaitCard.tsx";
import { briefOf, endingOf, goesInBatch, keyOf, titleOf, useReports, whyOf } from "../waits/waits.ts";

type Order = (a: InboxItem, b: InboxItem) => number;

const byAge: Order = (a, b) => a.opened.localeCompare(b.opened);
const sizeOf = ({ args }: InboxItem) => amountOf(args)?.value ?? -Number.MAX_VALUE;

const orders = new Map<string, [words: string, Order]>([
  ["", ["Oldest first", byAge]],
  ["newest", ["Newest first", (a, b) => byAge(b, a)]],
  ["amount", ["Largest first", (a, b) => compareNumbers(sizeOf(b), sizeOf(a))]],
  ["expiry", ["First to expire", (a, b) => a.expires.localeCompare(b.expires)]],
]);

const kinds: [string, string][] = [
  ["", "For you"],
  ["approval", "Approvals"],
  ["question", "Questions"],
  ["outcome", "Writes in doubt"],
  ["others", "For others"],
];

function listed(items: InboxItem[], query: URLSearchParams): InboxItem[] {
  const [find = "", kind, user, call, sort] = ["find", "kind", "user", "call", "sort"].map(
    (name) => query.get(name) ?? "",
  );
  const words = find.toLowerCase().split(/\s+/).filter(Boolean);
  const isFound = ({ run, user, title, purpose, prompt, step, label, args, items }: InboxItem): boolean => {
    const text = [run, user, title, purpose, prompt, step, label, stringifyJson(args ?? items ?? "")]
      .join(" ")
      .toLowerCase();
    return words.every((word) => text.includes(word));
  };
  return items
    .filter((item) => (kind === "others" ? !item.answerable : item.answerable && (!kind || item.kind === kind)))
    .filter((item) => (!user || item.user === user) && (!call || item.call === call))
    .filter((item) => words.length === 0 || isFound(item))
    .sort(orders.get(sort ?? "")?.[1] ?? byAge);
}

interface RowProps {
  item: InboxItem;
  href: string;
  gone: boolean;
  report: WaitReport | null | undefined;
  current: boolean;
  selected: boolean;
  onSelect(key: string, selected: boolean): void;
}

/** Three lines, open or ended, so that no row ever changes its height. */
const Row = memo(({ item, href, gone, report, current, selected, onSelect }: RowProps) => {
  const { title, tone, Icon } = kindOf(item);
  const name = visible(titleOf(item).slice(0, 200));
  const brief = visible([item.label, item.call, briefOf(item)].filter(Boolean).join(" · "));
  return (
    <li className={`entry${gone ? " gone" : ""}`}>
      {goesInBatch(item) ? (
        <label>
          <input
            type="checkbox"
            aria-label={`Select ${brief}`}
            checked={selected && !gone}
            disabled={gone}
            onChange={({ target }) => onSelect(keyOf(item), target.checked)}
          />
        </label>
      ) : (
        <span className={`tone-${tone}`} title={title}>
          <Icon className="state-icon" aria-hidden />
          <span className="unseen">{title}</span>
        </span>
      )}
      <a href={href} aria-current={current || undefined}>
        <span className="line">
          <strong className="clip">{name}</strong>
          {item.evidence && <span className="tag tone-bad">outside text</span>}
          {item.basis === "repeat" && <span className="tag tone-bad">repeat</span>}
          <Amount args={item.args} />
        </span>
        <span className="line">
          <span className="clip">{brief || visible(item.title ?? "")}</span>
        </span>
        {gone ? (
          <span className="line">
            <Pill state={report ? endingOf(report) : "ended"} />
            <span className="clip muted">{report?.answer && `by ${report.answer.by}`}</span>
            <Result result={report?.result} />
          </span>
        ) : (
          <span className="line muted">
            <span className="clip">
              {item.user} · <Time iso={item.opened} /> {item.kind !== "question" && `· ${visible(whyOf(item))}`}
            </span>
          </span>
        )}
      </a>
    </li>
  );
});

function List({ all, current, onTidy }: { all: InboxItem[]; current?: string; onTidy(): void }): ReactNode {
  const filters = String(useRoute().query);
  const open = useMemo(() => listed(all, new URLSearchParams(filters)), [all, filters]);
  const kept = useKept(open, keyOf);
  const [shown, more] = useSome(kept, 100);
  const reports = useReports(shown.filter(({ gone }) => gone).map(({ key }) => key));
  const [selection, setSelection] = useState<ReadonlySet<string>>(new Set());
  const select = useCallback(
    (key: string, selected: boolean) =>
      setSelection((old) => new Set(selected ? [...old, key] : [...old].filter((one) => one !== key))),
    [],
  );
  const selectable = open.filter(goesInBatch);
  const selected = selectable.filter((item) => selection.has(keyOf(item)));
  const summed = selected.length > 0 ? selected : open.filter(({ kind }) => kind === "approval");
  if (kept.length === 0)
    return (
      <Empty
        title={all.some(({ answerable }) => answerable) ? "Nothing matches" : "Nothing waits for you"}
        Icon={InboxIcon}
      >
        Approvals, questions and writes in doubt appear here. <a href="#/answers">Answers</a> has those that are over.
      </Empty>
    );
  return (
    <section className="card entries" aria-label="Waits">
      <header>
        <div className="line">
          <label className="check">
            <input
              type="checkbox"
              aria-label="Select all"
              checked={selected.length > 0 && selected.length === selectable.length}
              disabled={selectable.length === 0}
              onChange={({ target }) => setSelection(new Set(target.checked ? selectable.map(keyOf) : []))}
            />
            <strong className="clip">
              {selected.length > 0 ? `${selected.length.toLocaleString("en")} of ` : ""}
              {open.length.toLocaleString("en")}
              <span className="wide-only">{selected.length > 0 ? " selected" : " waiting"}</span>
            </strong>
          </label>
          <Batch waits={selected} noun="selected" />
        </div>
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it. */}
        <p className="sums" tabIndex={0}>
          <Sums waits={summed} />
        </p>
      </header>
      <ul>
        {shown.map(({ key, item, gone }) => (
          <Row
            key={key}
            item={item}
            href={withQuery({}, `#/inbox/${item.run}/${item.id}`)}
            gone={gone}
            report={reports.get(key)}
            current={key === current}
            selected={selection.has(key)}
            onSelect={select}
          />
        ))}
      </ul>
      {more}
      {kept.length > open.length && (
        <button type="button" className="link more" onClick={onTidy}>
          Clear those that have ended
        </button>
      )}
    </section>
  );
}

function Chosen({ id, all, me }: { id: string; all: InboxItem[]; me: Identity }): ReactNode {
  const [kept] = useKept(
    all.filter((item) => keyOf(item) === id),
    keyOf,
  );
  const isListed = kept !== undefined && !kept.gone;
  const report = useReports(isListed ? [] : [id]).get(id);
  const wait = kept?.item ?? report;
  const pane = useRef<HTMLElement>(null);
  useEffect(() => pane.current?.focus({ preventScroll: true }), []);
  return (
    <section className="pane stack" aria-label="The chosen wait" ref={pane} tabIndex={-1}>
      <a className="back" href={withQuery({}, "#/inbox")}>
        <ArrowLeft aria-hidden /> Inbox
      </a>
      {wait === undefined && <Loading />}
      {wait === null && (
        <Empty title="There is no such wait for you">You are signed in as {me.user}. It may be for someone else.</Empty>
      )}
      {wait && (
        <WaitCard wait={wait} me={me} ended={!isListed && report?.status !== "open"} report={report}>
          <p className="muted prose">
            Asked by <strong>{wait.user === me.user ? "you" : wait.user}</strong> <Time iso={wait.opened} />, in run{" "}
            {wait.user === me.user || wait.title ? (
              <a href={`#/runs/${wait.run}`}>{visible(wait.title ?? wait.run)}</a>
            ) : (
              <code>{wait.run}</code>
            )}
            .
          </p>
        </WaitCard>
      )}
    </section>
  );
}

export function Inbox({ inbox, me }: { inbox: Resource<{ waiting: InboxItem[] }>; me: Identity }): ReactNode {
  const { parts, query } = useRoute();
  const id = (inbox.data ?? inbox.error) && parts[2] && `${parts[1]}.${parts[2]}`;
  const [tidied, setTidied] = useState(0);
  const all = inbox.data?.waiting ?? [];
  useTitle("Inbox");
  return (
    <div className={`page inbox${id ? " opened" : ""}`}>
      <header className="page-head">
        <h1>Inbox</h1>
      </header>
      <div className="stack">
        <search className="filters">
          <Search name="find" label="Search" />
          <Pick name="kind" label="Kind" options={kinds} />
          <Pick
            name="user"
            label="Requester"
            options={[["", "Any requester"], ...named(all.map(({ user }) => user))]}
          />
          <Pick
            name="call"
            label="Call"
            options={[["", "Any call"], ...named(all.flatMap(({ call }) => call ?? []))]}
          />
          <Pick name="sort" label="Order" options={[...orders].map(([name, [words]]) => [name, words])} />
        </search>
        <Loaded resource={inbox}>
          {() => <List key={`${query} ${tidied}`} all={all} current={id} onTidy={() => setTidied(tidied + 1)} />}
        </Loaded>
      </div>
      {id ? (
        <Chosen key={id} id={id} all={all} me={me} />
      ) : (
        <p className="pane hint muted">
          <MousePointerClick aria-hidden /> Choose an entry to read it and answer it.
        </p>
      )}
    </div>
  );
}
