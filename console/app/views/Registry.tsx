import { Boxes, ShieldCheck } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { CapabilityReport, EntityReport, Listing } from "../../../src/registry/types.ts";
import type { Identity } from "../../../src/server/api-types.ts";
import { Pill } from "../../graph/look.tsx";
import { post } from "../api.ts";
import { useAction, useResource, useTitle } from "../hooks.ts";
import { type Kept, useKept } from "../kept.ts";
import { Decide } from "../parts/Decide.tsx";
import { Diff } from "../parts/Diff.tsx";
import { Empty, Loaded, Problems } from "../parts/States.tsx";
import { useSome } from "../parts/Values.tsx";
import { visible } from "../text.ts";

const protocols: Record<string, string> = { mcp: "MCP", a2a: "A2A", rest: "REST", grpc: "gRPC" };
const effectTones = { read: "idle", idempotent: "busy", write: "wait" };

function Quarantine({
  item,
  gone,
  now,
  mayTrust,
}: Omit<Kept<CapabilityReport>, "key"> & { now?: string; mayTrust: boolean }): ReactNode {
  const { id, diff, problems = [] } = item;
  const { busy, error, perform } = useAction();
  return (
    <article className={`card wait tone-${gone ? "idle" : "wait"}`} aria-label={`${id} is quarantined`}>
      <header>
        <Pill state={gone ? "ended" : "quarantined"} />
        <h2 className="clip">{visible(id)}</h2>
      </header>
      <div className="stack">
        {problems.map(({ cause, remedy }) => (
          <p key={cause} className="prose">
            {visible(cause)} {!diff && <span className="muted">{visible(remedy)}</span>}
          </p>
        ))}
        {diff && <Diff diff={diff} />}
        <Problems problems={error?.problems} alert />
        <div className="answer">
          <div className="actions" inert={gone}>
            {diff && mayTrust && (
              <Decide
                className="primary"
                busy={busy}
                onDecide={() => perform(() => post("registry/trust", { target: id, diff }))}
              >
                <ShieldCheck aria-hidden /> Trust this change
              </Decide>
            )}
            <span className="muted">
              {diff && (mayTrust ? "It is pinned as shown, for every user." : "Only the local user can trust it.")}
            </span>
          </div>
          {gone && (
            <p className="ending" role="status">
              {now === "quarantined" ? "It has changed again: see below." : `It is ${now ?? "not offered"} now.`}
            </p>
          )}
        </div>
      </div>
    </article>
  );
}

function Entity({ entity, capabilities }: { entity: EntityReport; capabilities: CapabilityReport[] }): ReactNode {
  const [shown, more] = useSome(capabilities, 50);
  return (
    <section className="card entity">
      <header>
        <h2 className="clip">{entity.name}</h2>
        <span className="tag tone-idle">{protocols[entity.protocol] ?? entity.protocol}</span>
        <Pill state={entity.status} />
      </header>
      <Problems problems={entity.problems} tone={entity.status === "valid" ? "wait" : "bad"} />
      <ul>
        {shown.map(({ id, effect, status, description }) => (
          <li key={id}>
            <code>{visible(id)}</code>
            <span className={`tag tone-${effectTones[effect]}`}>{effect}</span>
            <span className="muted description">{visible(description)}</span>
            {status !== "valid" && <Pill state={status} />}
          </li>
        ))}
      </ul>
      {more}
    </section>
  );
}

function Entities({ listing, query }: { listing: Listing; query: string }): ReactNode {
  const fits = (text: string): boolean => text.toLowerCase().includes(query.trim().toLowerCase());
  const found = listing.entities
    .map((entity) => ({
      entity,
      capabilities: listing.capabilities.filter(
        ({ id, description }) => id.startsWith(`${entity.name}/`) && (fits(id) || fits(description)),
      ),
    }))
    .filter(({ entity, capabilities }) => capabilities.length > 0 || fits(entity.name));
  if (listing.entities.length === 0)
    return (
      <Empty title="No tools or agents" Icon={Boxes}>
        None is configured within your scopes. <code>hostproof registry add</code> adds one.
      </Empty>
    );
  if (found.length === 0) return <Empty title="Nothing matches">Try fewer letters.</Empty>;
  return found.map((props) => <Entity key={props.entity.name} {...props} />);
}

export function Registry({ me }: { me: Identity }): ReactNode {
  const registry = useResource<Listing>("registry", 10_000);
  const [query, setQuery] = useState("");
  const held = registry.data?.capabilities.filter(({ status }) => status === "quarantined") ?? [];
  const [quarantined, more] = useSome(
    useKept(held, ({ id, diff }) => `${id} ${diff}`),
    20,
  );
  useTitle("Registry");
  return (
    <div className="page">
      <header className="page-head">
        <h1>Registry</h1>
        <input
          type="search"
          aria-label="Filter capabilities"
          placeholder="Filter"
          value={query}
          onChange={(event) => setQuery(event.target.value)}
        />
      </header>
      {quarantined.map(({ key, item, gone }) => (
        <Quarantine
          key={key}
          item={item}
          gone={gone}
          now={registry.data?.capabilities.find(({ id }) => id === item.id)?.status}
          mayTrust={me.scopes === undefined}
        />
      ))}
      {more}
      <Loaded resource={registry}>{(listing) => <Entities listing={listing} query={query} />}</Loaded>
    </div>
  );
}
