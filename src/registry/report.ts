import type { Problem } from "../common/problem.ts";
import { type Conceal, concealer, pinnedName } from "./conceal.ts";
import { unknownCapability, withdrawn } from "./problems.ts";
import type { CapabilityReport, EntityReport, Standing } from "./types.ts";
import { capabilityOf, diffOf, pinOf, type Subject, type Verdict } from "./verdict.ts";
import type { View } from "./view.ts";

export function standingIn(subject: Subject, view: View, name: string, knownIds: () => string[]): Standing {
  const { fault, pins } = view;
  const verdict = view.verdicts.get(name);
  if (verdict && !verdict.problem && !fault) return { status: "valid", capability: verdict.capability };
  const id = `${subject.entity}/${name}`;
  const pin = pinOf(subject, pins, name);
  // The last offer has the true text of what the lock conceals.
  const pinned = pin && { capability: verdict?.asPinned ? verdict.capability : capabilityOf(subject, name, pin) };
  const absentFromLock = fault?.status === "unchecked" && pins && !pin;
  if (fault && !absentFromLock) return { status: fault.status, ...pinned, problem: fault.problems[0] };
  if (verdict?.problem) {
    const changed = pin && !verdict.asPinned && verdict.candidate.flaw()?.kind !== "broken";
    return { status: "quarantined", ...pinned, problem: verdict.problem, ...(changed && { awaitsTrust: true }) };
  }
  return { status: "unknown", ...pinned, problem: pin ? withdrawn(id) : unknownCapability(id, knownIds()) };
}

const schemaDefaulted = (id: string): Problem => ({
  code: "SCHEMA_MISSING",
  cause: `${id} publishes no input schema, so any object passes as its arguments.`,
  remedy: "Ask its makers for a schema if it takes arguments.",
});

export function entityReport({ entity, protocol, secrets }: Subject, view: View): EntityReport {
  const { fault, verdicts, pins, warnings } = view;
  if (fault)
    return {
      name: entity,
      protocol,
      status: fault.status,
      problems: fault.status === "unchecked" || fault.status === "disabled" ? warnings : fault.problems,
    };
  const defaulted = [...verdicts.values()].filter(({ candidate }) => candidate.defaulted && protocol !== "function");
  const offered = new Set([...verdicts.keys()].map((name) => pinnedName(name, pins, secrets)));
  const gone = [...(pins?.keys() ?? [])].filter((name) => !offered.has(name));
  const problems = [
    ...warnings,
    ...defaulted.map(({ capability }) => schemaDefaulted(capability.id)),
    ...gone.map((name) => withdrawn(`${entity}/${name}`)),
  ];
  return { name: entity, protocol, status: "valid", problems };
}

function verdictReport(subject: Subject, verdict: Verdict, view: View, conceal: Conceal): CapabilityReport {
  const { capability, candidate, pinned, asPinned, problem } = verdict;
  const { id, effect, description } = capability;
  if (!problem) return { id, effect, status: view.fault?.status ?? "valid", description };
  const differs = view.pins && !candidate.malformed && !asPinned;
  const diff = differs && { diff: diffOf(subject, pinned, candidate.pin, conceal) };
  return { id, effect, status: "quarantined", description, problems: [problem], ...diff };
}

export function capabilityReports(subject: Subject, view: View): CapabilityReport[] {
  const { fault, verdicts, pins } = view;
  const conceal = concealer(subject.secrets);
  if (!fault || fault.described)
    return [...verdicts.values()].map((verdict) => verdictReport(subject, verdict, view, conceal));
  return [...(pins ?? [])].map(([name, pin]) => {
    const { id, effect, description } = capabilityOf(subject, name, pin);
    return { id, effect, status: fault.status, description };
  });
}
