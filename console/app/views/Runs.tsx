import { ListChecks } from "lucide-react";
import type { ReactNode } from "react";
import type { PlaybookSummary, RunSummary } from "../../../src/server/api-types.ts";
import { Pill } from "../../graph/look.tsx";
import { useResource, useTitle } from "../hooks.ts";
import { useStill } from "../kept.ts";
import { beforeOf, named, Pager, Pick, Search, Since, sinceOf } from "../parts/Filters.tsx";
import { Empty, Loaded } from "../parts/States.tsx";
import { Time } from "../parts/Values.tsx";
import { useRoute } from "../route.ts";
import { standingOf } from "../run/graph.ts";
import { visible } from "../text.ts";

function Table({ runs }: { runs: RunSummary[] }): ReactNode {
  const [shown, still] = useStill(runs, ({ run }) => run);
  return (
    <div className="card" {...still}>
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
          {shown.map((one) => (
            <tr key={one.run} className={one.unknown ? "doubted tone-doubt" : undefined}>
              <td className="clip">
                <a href={`#/runs/${one.run}`}>{visible(one.title)}</a>
              </td>
              <td>
                <span className="actions">
                  <Pill state={standingOf(one)} />
                  {one.unknown && <Pill state="unknown">effect unknown</Pill>}
                </span>
              </td>
              <td className="wide-only clip">{one.user}</td>
              <td className="wide-only muted">
                <Time iso={one.started} />
              </td>
              <td className="wide-only muted">
                <code>{one.run}</code>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

const statuses: [string, string][] = [
  ["", "Any status"],
  ["unknown", "Effect unknown"],
  ["running,waiting", "Unfinished"],
  ["waiting", "Waiting"],
  ["failed", "Failed"],
  ["completed", "Completed"],
  ["canceled", "Canceled"],
  ["declined", "Declined"],
];

function filtersOf(query: URLSearchParams): Record<string, string> {
  const { find, playbook, key, status } = Object.fromEntries(query);
  // Half a key is still being typed.
  const given = { find: find?.trim(), playbook, key: /.=./.test(key ?? "") ? key : undefined, ...sinceOf(query) };
  const all = Object.entries({ ...given, ...(status === "unknown" ? { unknown: "true" } : { status }) });
  return Object.fromEntries(all.filter(([, value]) => value)) as Record<string, string>;
}

export function Runs(): ReactNode {
  const { query } = useRoute();
  const filters = filtersOf(query);
  const path = `runs?${new URLSearchParams({ view: "summary", ...filters, ...beforeOf(query) })}`;
  const list = useResource<{ runs: RunSummary[]; next?: string }>(path, 2000);
  const playbooks = useResource<{ playbooks: PlaybookSummary[] }>("playbooks").data?.playbooks ?? [];
  useTitle("Runs");
  return (
    <div className="page">
      <header className="page-head">
        <h1>Runs</h1>
      </header>
      <search className="filters">
        <Search name="find" label="Search requests, inputs and arguments" />
        <Pick name="status" label="Status" options={statuses} />
        <Pick
          name="playbook"
          label="Playbook"
          options={[["", "Any playbook"], ...named(playbooks.map(({ name }) => name))]}
        />
        <Search name="key" label="Key, as invoice=42" />
        <Since />
      </search>
      <Loaded resource={list}>
        {({ runs }) => {
          if (runs.length > 0) return <Table key={path} runs={runs} />;
          return Object.keys(filters).length > 0 ? (
            <Empty title="No run matches">
              <a href="#/runs">Clear the filters</a>
            </Empty>
          ) : (
            <Empty title="No runs yet" Icon={ListChecks}>
              <a href="#/">Ask for something</a>, and its run appears here.
            </Empty>
          );
        }}
      </Loaded>
      <Pager next={list.data?.next} />
    </div>
  );
}
