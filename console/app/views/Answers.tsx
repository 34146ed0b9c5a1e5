// The record: who answered, when and why, and what became of the call.
import { Download, ScrollText } from "lucide-react";
import type { ReactNode } from "react";
import type { AnswerReport } from "../../../src/server/api-types.ts";
import { Pill } from "../../graph/look.tsx";
import { download } from "../api.ts";
import { useAction, useResource, useTitle } from "../hooks.ts";
import { beforeOf, Pager, Since, sinceOf } from "../parts/Filters.tsx";
import { Empty, Loaded, Problems } from "../parts/States.tsx";
import { Switch } from "../parts/Tabs.tsx";
import { Time } from "../parts/Values.tsx";
import { setQuery, useRoute } from "../route.ts";
import { visible } from "../text.ts";
import { Result } from "../waits/Ending.tsx";
import { Amount } from "../waits/Sums.tsx";
import { briefOf, saidOf, titleOf } from "../waits/waits.ts";

function Line({ answer }: { answer: AnswerReport }): ReactNode {
  const { run, wait, kind, call, user, by, at, reason, result, args } = answer;
  return (
    <li>
      <div>
        <a className="clip" href={`#/inbox/${run}/${wait}`}>
          {visible(titleOf(answer).slice(0, 200))}
        </a>
        <p className="clip muted">{visible([`asked by ${user}`, call, briefOf(answer)].filter(Boolean).join(" · "))}</p>
      </div>
      <div className="end">
        <Amount args={args} />
      </div>
      <div>
        <p className="actions">
          <Pill state={saidOf(kind, answer)} /> by {by}
        </p>
        <p className="muted">
          <Time iso={at} exact />
        </p>
        {reason && <q className="prose">{visible(reason)}</q>}
      </div>
      <div className="end">
        <Result result={result} />
      </div>
    </li>
  );
}

const sides = ["Given by you", "Given to you"] as const;

export function Answers(): ReactNode {
  const { query } = useRoute();
  const role = query.get("role") === "requester" ? "requester" : "answerer";
  const asked = { role, ...sinceOf(query) };
  const list = useResource<{ answers: AnswerReport[]; next?: string }>(
    `answers?${new URLSearchParams({ ...asked, ...beforeOf(query) })}`,
  );
  const { busy, error, perform } = useAction();
  const save = (): Promise<void> =>
    download(`answers?${new URLSearchParams({ ...asked, format: "csv" })}`, "answers.csv");
  useTitle("Answers");
  return (
    <div className="page">
      <header className="page-head">
        <h1>Answers</h1>
        <button type="button" className="button" aria-disabled={busy} onClick={() => perform(save)}>
          <Download aria-hidden /> Export CSV
        </button>
      </header>
      <search className="actions spread">
        <Switch
          label="Whose answers"
          names={sides}
          chosen={sides[role === "answerer" ? 0 : 1]}
          onChoose={(side) => setQuery({ role: side === sides[1] ? "requester" : undefined, pages: undefined })}
        />
        <Since />
      </search>
      <Problems problems={error?.problems} alert />
      <Loaded resource={list}>
        {({ answers }) =>
          answers.length > 0 ? (
            <ul className="card record">
              {answers.map((answer) => (
                <Line key={`${answer.run} ${answer.wait}`} answer={answer} />
              ))}
            </ul>
          ) : (
            <Empty title="No answers" Icon={ScrollText}>
              {role === "answerer" ? "What you approve, refuse or answer" : "Each answer to one of your runs"} is kept
              here.
            </Empty>
          )
        }
      </Loaded>
      <Pager next={list.data?.next} />
    </div>
  );
}
