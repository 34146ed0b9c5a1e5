import type { Capability, Protocol } from "../common/capability.ts";
import type { Problem } from "../common/problem.ts";
import { type Candidate, schemaFault } from "./candidate.ts";
import { changedParts, type Pin, type Pins, samePin } from "./pin.ts";
import { awaitsTrust, quarantined } from "./problems.ts";
import type { Override } from "./types.ts";

/** What it takes to judge one entity's offers. */
export interface Subject {
  entity: string;
  protocol: Protocol;
  overrideOf(id: string): Override;
}

export interface Verdict {
  candidate: Candidate;
  pinned: Pin | undefined;
  /** As offered now. */
  capability: Capability;
  /** Why it is quarantined. */
  problem?: Problem;
}

export function capabilityOf({ entity, protocol, overrideOf }: Subject, name: string, pin: Pin): Capability {
  const id = `${entity}/${name}`;
  const { probe: _, ...override } = overrideOf(id);
  return { id, entity, name, protocol, ...pin, ...override };
}

function problemOf(subject: Subject, candidate: Candidate, pinned: Pin | undefined): Problem | undefined {
  const id = `${subject.entity}/${candidate.name}`;
  // What equals its pin was compiled and screened before it was pinned.
  const asPinned = samePin(pinned, candidate.pin);
  const flaw = asPinned ? candidate.malformed : candidate.flaw();
  if (flaw && subject.protocol === "function") return quarantined(id, flaw.why, "Correct the function's definition.");
  if (flaw?.kind === "broken") return quarantined(id, flaw.why, `Ask the makers of ${subject.entity} to correct it.`);
  if (!asPinned && subject.protocol !== "function") {
    const change = pinned && `its ${changedParts(pinned, candidate.pin).join(" and ")} changed since it was pinned`;
    const why = [change, flaw?.why].filter(Boolean).join(", and ");
    return awaitsTrust(id, why || `it is new since ${subject.entity} was pinned`);
  }
  const { outputSchema } = subject.overrideOf(id);
  const fault = outputSchema && schemaFault(outputSchema);
  if (!fault) return undefined;
  return quarantined(id, `the outputSchema set for it does not compile (${fault})`, "Correct it under `capabilities`.");
}

/** Returns `earlier` itself if nothing has changed, and keeps each verdict that has not. */
export function judge(
  subject: Subject,
  candidates: ReadonlyMap<string, Candidate>,
  pins: Pins | undefined,
  earlier: ReadonlyMap<string, Verdict>,
): ReadonlyMap<string, Verdict> {
  const verdicts = new Map<string, Verdict>();
  let changed = candidates.size !== earlier.size;
  for (const [name, candidate] of candidates) {
    const [known, pinned] = [earlier.get(name), pins?.get(name)];
    if (known?.candidate === candidate && samePin(known.pinned, pinned)) {
      verdicts.set(name, known);
      continue;
    }
    changed = true;
    const capability = capabilityOf(subject, name, candidate.pin);
    verdicts.set(name, { candidate, pinned, capability, problem: problemOf(subject, candidate, pinned) });
  }
  return changed ? verdicts : earlier;
}
