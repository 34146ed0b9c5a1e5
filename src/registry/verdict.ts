import type { Capability, Protocol } from "../common/capability.ts";
import type { Problem } from "../common/problem.ts";
import type { Secrets } from "../common/secrets.ts";
import { withoutCredentialArguments } from "../communication/credential-arguments.ts";
import { registryLimits } from "../limits/registry.ts";
import { type Candidate, schemaFault } from "./candidate.ts";
import { type Conceal, concealer, concealProblem, pinnedName } from "./conceal.ts";
import { changedParts, diffPins } from "./diff.ts";
import { type Pin, type Pins, samePin, vouches, withoutClosed } from "./pin.ts";
import { awaitsTrust, quarantined } from "./problems.ts";
import type { Override } from "./types.ts";

/** What it takes to judge one entity's offers. */
export interface Subject {
  entity: string;
  protocol: Protocol;
  overrideOf(id: string): Override;
  secrets: Secrets;
}

/** Its offers are made from a document by our own adapter, and may be thousands with their definitions in common. */
export const isApi = ({ protocol }: Subject): boolean => protocol === "rest" || protocol === "grpc";

export const pinOf = ({ secrets }: Subject, pins: Pins | undefined, name: string): Pin | undefined =>
  pins?.get(pinnedName(name, pins, secrets));

/** A secret's text is not in the lock, and which texts are secrets may have changed since. */
export function isAsPinned(pinned: Pin | undefined, { pin, primitive }: Candidate, conceal: Conceal): boolean {
  if (primitive) return true;
  if (pinned === undefined) return false;
  // A change of `closed` needs no quarantine: the capability is taken for open.
  const [before, now] = [withoutClosed(pinned), withoutClosed(pin)];
  return vouches(before, now) || vouches(conceal(before), conceal(now));
}

export const diffOf = (subject: Subject, before: Pin | undefined, after: Pin | undefined, conceal: Conceal): string =>
  diffPins(
    before && conceal(before),
    after && conceal(after),
    isApi(subject) ? registryLimits.diffDefinitionChars : Infinity,
  );

export interface Verdict {
  candidate: Candidate;
  pinned: Pin | undefined;
  asPinned: boolean;
  /** As offered now. */
  capability: Capability;
  /** Why it is quarantined. */
  problem?: Problem;
}

export function capabilityOf({ entity, protocol, overrideOf, secrets }: Subject, name: string, pin: Pin): Capability {
  const id = `${entity}/${name}`;
  const { probe: _, ...override } = overrideOf(id);
  const inputSchema = protocol === "rest" ? withoutCredentialArguments(pin.inputSchema) : pin.inputSchema;
  const description = secrets.redactText(pin.description);
  const capability: Capability = {
    id,
    entity,
    name,
    protocol,
    ...withoutClosed(pin),
    description,
    inputSchema,
    ...override,
  };
  if (pin.closed) capability.outward ??= false;
  return capability;
}

function problemOf(subject: Subject, { candidate, pinned, asPinned }: Verdict, conceal: Conceal): Problem | undefined {
  const id = `${subject.entity}/${candidate.name}`;
  // What equals its pin was inspected before it was pinned.
  const flaw = asPinned ? candidate.malformed : candidate.flaw();
  if (flaw && subject.protocol === "function") return quarantined(id, flaw.why, "Correct the function's definition.");
  if (flaw?.kind === "broken") return quarantined(id, flaw.why, `Ask the makers of ${subject.entity} to correct it.`);
  if (!asPinned && subject.protocol !== "function") {
    const change =
      pinned &&
      `its ${changedParts(conceal(pinned), conceal(candidate.pin)).join(" and ")} changed since it was pinned`;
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
  const conceal = concealer(subject.secrets);
  let changed = candidates.size !== earlier.size;
  for (const [name, candidate] of candidates) {
    const [known, pinned] = [earlier.get(name), pinOf(subject, pins, name)];
    if (known?.candidate === candidate && samePin(known.pinned, pinned)) {
      verdicts.set(name, known);
      continue;
    }
    changed = true;
    const capability = capabilityOf(subject, name, pinned?.closed ? candidate.pin : withoutClosed(candidate.pin));
    if (candidate.shown) capability.shown = candidate.shown;
    if (candidate.primitive) capability.primitive = true;
    const verdict = { candidate, pinned, asPinned: isAsPinned(pinned, candidate, conceal), capability };
    const problem = problemOf(subject, verdict, conceal);
    // Only a flaw quotes the offer. The rest is its name, which the user needs whole to trust it.
    const quotesOffer = problem && candidate.flaw()?.kind === "broken";
    verdicts.set(name, { ...verdict, problem: quotesOffer ? concealProblem(problem, subject.secrets) : problem });
  }
  return changed ? verdicts : earlier;
}
