import { ListChecks } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { RunSummary } from "../../../src/server/api-types.ts";
import { Pill } from "../../graph/look.tsx";
import { useResource, useTitle } from "../hooks.ts";
import { Empty, Loaded } from "../parts/States.tsx";
import { Switch } from "../parts/Tabs.tsx";
import { Time } from "../parts/Values.tsx";
import { visible } from "../text.ts";

function Table({ runs }: { runs: RunSummary[] }): ReactNode {
  return (
    <div className="card">
      <table className="table runs">
        <thead>
          <tr>
            <th>Request</th>
            <th>Status</th>
            <th className="wide-only">User</th>
            <th className="wide-only">Started</th>
            <th className="wide-only">Run</th>
          </tr>
        </thead>
        <tbody>
          {runs.map(({ run, title, status, user, started, dryRun }) => (
            <tr key={run}>
              <td className="clip">
                <a href={`#/runs/${run}`}>{visible(title)}</a>
              </td>
              <td>
                <Pill state={status}>{dryRun && status === "completed" ? "planned only" : undefined}</Pill>
              </td>
              <td className="wide-only clip">{user}</td>
              <td className="wide-only muted">
                <Time iso={started} />
              </td>
              <td className="wide-only muted">
                <code>{run}</code>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Runs(): ReactNode {
  const [filter, setFilter] = useState<"All" | "Unfinished">("All");
  const [pages, setPages] = useState<string[]>([]);
  const before = pages.length > 0 ? `&before=${pages.at(-1)}` : "";
  const path = `runs?view=summary&unfinished=${filter === "Unfinished"}${before}`;
  const list = useResource<{ runs: RunSummary[]; next?: string }>(path, 2000);
  const next = list.data?.next;
  useTitle("Runs");
  return (
    <div className="page">
      <header className="page-head">
        <h1>Runs</h1>
        <Switch
          label="Which runs"
          names={["All", "Unfinished"]}
          chosen={filter}
          onChoose={(name) => {
            setFilter(name);
            setPages([]);
          }}
        />
      </header>
      <Loaded resource={list}>
        {({ runs }) =>
          runs.length > 0 ? (
            <Table runs={runs} />
          ) : (
            <Empty title={filter === "All" ? "No runs yet" : "Every run has ended"} Icon={ListChecks}>
              <a href="#/">Ask for something</a>, and its run appears here.
            </Empty>
          )
        }
      </Loaded>
      {(next || before) && (
        <div className="actions spread">
          <button type="button" className="button" disabled={!before} onClick={() => setPages(pages.slice(0, -1))}>
            Newer
          </button>
          <button type="button" className="button" disabled={!next} onClick={() => next && setPages([...pages, next])}>
            Older
          </button>
        </div>
      )}
    </div>
  );
}
