import { ProblemError } from "../common/problem.ts";
import { diffPins, type Pins, samePin } from "./pin.ts";
import type { PinStore } from "./pin-store.ts";
import { unknownCapability } from "./problems.ts";
import type { View } from "./view.ts";

export interface Change {
  id: string;
  diff: string;
}

export const allAsNew = (entity: string, pins: Pins | undefined): Change[] =>
  [...(pins ?? [])].map(([name, pin]) => ({ id: `${entity}/${name}`, diff: diffPins(undefined, pin) }));

/** Pins one capability as the view has it, or all that can be pinned. What is no longer offered loses its pin. */
export async function pinOffers(lock: PinStore, entity: string, view: View, only?: string): Promise<Change[]> {
  const { verdicts } = view;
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
    for (const name of only === undefined ? new Set([...verdicts.keys(), ...pins.keys()]) : [only]) {
      const candidate = verdicts.get(name)?.candidate;
      if (samePin(pins.get(name), candidate?.pin) || candidate?.flaw()?.kind === "broken") continue;
      changes.push({ id: `${entity}/${name}`, diff: diffPins(pins.get(name), candidate?.pin) });
      if (candidate) pins.set(name, candidate.pin);
      else pins.delete(name);
    }
    return changes.length === 0 && stored ? stored : pins;
  });
  return changes;
}
