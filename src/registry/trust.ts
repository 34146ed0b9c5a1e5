import { ProblemError } from "../common/problem.ts";
import { concealer, pinnedName } from "./conceal.ts";
import type { Pins } from "./pin.ts";
import type { PinStore } from "./pin-store.ts";
import { unknownCapability } from "./problems.ts";
import { diffOf, isAsPinned, type Subject } from "./verdict.ts";
import type { View } from "./view.ts";

export interface Change {
  id: string;
  diff: string;
}

export function allAsNew(subject: Subject, pins: Pins | undefined): Change[] {
  const conceal = concealer(subject.secrets);
  return [...(pins ?? [])].map(([name, pin]) => ({
    id: `${subject.entity}/${name}`,
    diff: diffOf(subject, undefined, pin, conceal),
  }));
}

/** Pins one capability as the view has it, or all that can be pinned. What is no longer offered loses its pin. */
export async function pinOffers(lock: PinStore, subject: Subject, view: View, only?: string): Promise<Change[]> {
  const { entity, secrets } = subject;
  const { verdicts } = view;
  const conceal = concealer(secrets);
  if (only !== undefined) {
    const verdict = verdicts.get(only);
    if (verdict?.problem && verdict.candidate.flaw()?.kind === "broken") throw new ProblemError(verdict.problem);
    if (!verdict && !view.pins?.has(only)) {
      const known = [...verdicts.keys()].map((name) => `${entity}/${name}`);
      throw new ProblemError(unknownCapability(`${entity}/${only}`, known));
    }
  }
  let changes: Change[] = [];
  await lock.update(entity, (stored) => {
    const pins = new Map(stored ?? view.pins);
    changes = [];
    const offered = new Map([...verdicts].map(([name, { candidate }]) => [pinnedName(name, pins, secrets), candidate]));
    for (const key of only === undefined
      ? new Set([...offered.keys(), ...pins.keys()])
      : [pinnedName(only, pins, secrets)]) {
      const [pinned, candidate] = [pins.get(key), offered.get(key)];
      const isSame = candidate && isAsPinned(pinned, candidate, conceal) && pinned?.closed === candidate.pin.closed;
      if (candidate ? isSame || candidate.flaw()?.kind === "broken" : !pinned) continue;
      changes.push({
        id: `${entity}/${candidate?.name ?? key}`,
        diff: diffOf(subject, pinned, candidate?.pin, conceal),
      });
      if (candidate) pins.set(key, conceal(candidate.pin));
      else pins.delete(key);
    }
    return changes.length === 0 && stored ? stored : pins;
  });
  return changes;
}
