// The paper's two coordination faults (section 3), looked for in the configs of several hosts before they run.
import { matchesPattern } from "../../common/capability.ts";
import type { Finding, Inspection, PathEvent } from "../../inspect/report/types.ts";
import { allHold } from "../../logic/report.ts";
import type { Rule } from "../../plan/types.ts";
import { listOf } from "../../plan/wording.ts";
import { checkAccess } from "../../policy/access.ts";
import { binds, labelOf } from "../../policy/match.ts";
import { type Deployed, serverOf } from "./links.ts";
import { Deployment, type Hop, isCycle, isSure, lastOf, type Path, scopesOf, toolOf } from "./reach.ts";

const cycles = { id: "X8", title: "No circular delegation", formula: "no request comes back to a host on its chain" };
const escalations = {
  id: "X8",
  title: "No escalation",
  formula: "no caller reaches through another host what it may not call",
};

const nameOf = ({ settings }: Deployed): string => settings.name;

const routeOf = (path: Path): string => path.map(({ host }) => nameOf(host)).join(" -> ");

function eventOf({ host, call, by, place, link }: Hop): PathEvent {
  const arrival = link ? `, which is ${nameOf(link.to)}${link.user === undefined ? "" : ` as user ${link.user}`}` : "";
  const what = toolOf(call) === "*" ? `any tool of ${call.slice(0, -2)}` : call;
  return { text: `${nameOf(host)}: ${by} calls ${what}${arrival}`, node: nameOf(host), place };
}

const found = (about: typeof cycles, path: Path, sure: boolean, rest: Partial<Finding>): Finding => ({
  ...about,
  verdict: sure && isSure(path) ? "violated" : "possible",
  place: lastOf(path).place,
  counterexample: { events: path.map(eventOf) },
  ...rest,
});

function cyclesIn(deployment: Deployment): Finding[] {
  const findings = new Map<string, Finding>();
  for (const path of deployment.hosts.flatMap((host) => deployment.pathsFrom(host).filter(isCycle))) {
    const { to } = lastOf(path).link as { to: Deployed };
    if (nameOf((path[0] as Hop).host) !== nameOf(to)) continue; // Found again from the host that it returns to.
    const key = JSON.stringify(path.map(({ host }) => nameOf(host)).sort());
    if (findings.has(key) && (findings.get(key)?.verdict === "violated" || !isSure(path))) continue;
    const step = `${routeOf(path)} -> ${nameOf(to)}`;
    const explanation = `A request ${isSure(path) ? "comes" : "can come"} back: ${step}. ${nameOf(to)} will decline it then, after the earlier steps have run.`;
    const remedy =
      to === path[0]?.host
        ? "Remove one of these calls, deny it in that host's policy, or leave it out of the calling user's scopes."
        : "These two hosts share a name, so each takes the other for itself. Give each its own.";
    findings.set(key, found(cycles, path, true, { step, explanation, remedy }));
  }
  return [...findings.values()];
}

const guards = ["approve", "require", "origin", "total", "atMost", "precededBy"] as const;

const guardsOf = (rules: readonly Rule[], call: string): [(typeof guards)[number], Rule][] =>
  rules.flatMap((rule) =>
    binds(rule, [call])
      ? guards.filter((kind) => rule[kind] !== undefined).map((kind): [typeof kind, Rule] => [kind, rule])
      : [],
  );

/** The last call of a path as the first host would name it, if that host has the same server. */
function nameAtFirst(path: Path): string | undefined {
  const { entity, call } = lastOf(path);
  const twins = path[0]?.host.settings.entities.filter(
    ({ endpoint }) => serverOf(endpoint) === serverOf(entity.endpoint),
  );
  const twin = twins?.find(({ name }) => name === entity.name) ?? twins?.[0];
  return twin && `${twin.name}/${toolOf(call)}`;
}

/** Rules stay with the host that has them. Only scopes travel. */
function pastPolicy(path: Path): Finding | undefined {
  const [first, { host: last, call }] = [(path[0] as Hop).host, lastOf(path)];
  const own = nameAtFirst(path);
  if (own === undefined) return undefined;
  const { policy } = first.settings;
  const step = `${routeOf(path)}: ${call}`;
  const remedy = `Give ${nameOf(last)} the same rule, or take ${call} out of the scopes of the user by which ${nameOf(first)} reaches it.`;
  const denial = checkAccess(policy, own, { user: "" });
  if (denial) {
    const explanation = `${nameOf(first)} may not call ${own}, yet it can have ${nameOf(last)} do so. ${denial.cause}`;
    return found(escalations, path, true, { step, explanation, remedy });
  }
  // A rule on the delegating call, or on any host along the way, is taken to stand in for it.
  const kept = new Set(path.flatMap((hop) => guardsOf(hop.host.settings.policy, hop.call).map(([kind]) => kind)));
  const [kind, rule] = guardsOf(policy, own).find(([kind]) => !kept.has(kind)) ?? [];
  if (!rule) return undefined;
  const explanation = `${nameOf(first)} guards ${own} with ${kind} (${labelOf(rule, policy)}). Through ${nameOf(last)}, no such rule applies.`;
  return found(escalations, path, false, { step, explanation, remedy });
}

function pastScopes(path: Path, user: string): Finding | undefined {
  const [first, { host: last, call }] = [(path[0] as Hop).host, lastOf(path)];
  const has = (id: string): boolean => scopesOf(first, user)?.some((scope) => matchesPattern(scope, id)) ?? true;
  const own = nameAtFirst(path) ?? call;
  if (has(own)) return undefined;
  const step = `${user} at ${routeOf(path)}: ${call}`;
  if (path.every((hop) => has(hop.call))) {
    const explanation = `${user} may not call ${own}. ${nameOf(last)} names that same tool ${call}, which fits their scopes, so the chain lets it through.`;
    return found(escalations, path, true, { step, explanation, remedy: "Give the server one name on every host." });
  }
  const explanation = `${user} may not call ${own}, and ${nameOf(last)} could do it for them. That is refused only as long as the chain arrives.`;
  const remedy = `If it is wanted, add ${call} to the scopes of ${user}. If not, keep them from this playbook or narrow the scopes at ${nameOf(last)}.`;
  return found(escalations, path, false, { step, explanation, remedy });
}

function escalationsIn(deployment: Deployment): Finding[] {
  const findings = new Map<string | undefined, Finding>();
  for (const host of deployment.hosts) {
    for (const user of [undefined, ...Object.keys(host.settings.users)]) {
      for (const path of deployment.pathsFrom(host, user, true)) {
        if (path.length === 1 || lastOf(path).link) continue;
        const finding = user === undefined ? pastPolicy(path) : pastScopes(path, user);
        if (finding && !findings.has(finding.step)) findings.set(finding.step, finding);
      }
    }
  }
  return [...findings.values()];
}

/** An agent may call anything, and nothing makes it pass the chain on. */
function strangersIn(deployment: Deployment): Finding[] {
  return deployment.hosts.flatMap((host) => {
    const agents = host.settings.entities.filter(({ endpoint, disabled }) => endpoint.kind === "a2a" && !disabled);
    const names = agents.filter((agent) => !deployment.linkOf(agent)).map(({ name }) => name);
    if (names.length === 0) return [];
    return {
      id: "X8",
      title: "Other agents pass the chain on",
      formula: "every other agent passes the chain on",
      verdict: "unobservable",
      step: `${nameOf(host)} -> ${listOf(names)}`,
      place: host.settings.locate(["agents", names[0] as string]),
      explanation: "What these agents call in turn cannot be seen. If one is a host given here, give that as FILE=URL.",
    };
  });
}

export function checkHosts(hosts: readonly Deployed[]): Inspection {
  const deployment = new Deployment(hosts);
  const links = hosts.flatMap((host) =>
    host.settings.entities.flatMap((entity) => {
      const link = entity.disabled ? undefined : deployment.linkOf(entity);
      const as = link?.user === undefined ? "with every scope, as its user there is unknown" : `as user ${link.user}`;
      return link ? [`The entity ${entity.name} of ${nameOf(host)} is ${nameOf(link.to)}, ${as}.`] : [];
    }),
  );
  const orClear = (about: typeof cycles, findings: Finding[]): Finding[] =>
    findings.length > 0 ? findings : [{ ...about, verdict: links.length > 0 ? "holds" : "not-exercised" }];
  const properties = [
    ...orClear(cycles, cyclesIn(deployment)),
    ...orClear(escalations, escalationsIn(deployment)),
    ...strangersIn(deployment),
  ];
  return {
    holds: allHold(properties),
    states: 0,
    properties,
    problems: [],
    source: `The hosts ${hosts.map(nameOf).join(", ")}`,
    assumptions: [...links, "No other MCP server, and no API, calls any of these hosts."],
  };
}
