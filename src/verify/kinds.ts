// The kinds of sub-task. Two of one kind differ only in names, and in the size of their bounds.
import type { Target, TaskSpec } from "../kernel/vocabulary.ts";

const targetsAtOnce = 3;

const letterOf = ({ protocol, effect, keyed, reconcile }: Target): string =>
  `${protocol === "host" ? "internal " : ""}${effect}${effect === "write" && keyed ? " keyed" : ""}${effect === "write" && reconcile ? " reconciled" : ""}`;

/** A sub-task that stands for all of its kind. Its parent is sub-task 0. */
export interface Kind {
  name: string;
  spec: TaskSpec;
}

function kindOf({ retries, retryOnError, slotless }: TaskSpec, targets: readonly Target[]): Kind {
  const name = [
    targets.map(letterOf).join(", then "),
    retries > 0 && "retries",
    retryOnError && "retryOnError",
    slotless && "no slot",
  ];
  const standIn = ({ protocol, effect, keyed, reconcile }: Target, position: number): Target => ({
    capability: position === 0 ? "the entity" : `fallback ${position}`,
    protocol: protocol === "host" ? "host" : "mcp",
    effect,
    ...(effect === "write" && keyed && { keyed }),
    ...(effect === "write" && reconcile && { reconcile: "the reconcile read" }),
    // Stands for every rule that the other sub-tasks can macrostep against it.
    ordering: { requires: ["cleared"], excludes: [], whenInvoked: [], whenCompleted: [] },
  });
  return {
    name: name.filter(Boolean).join(", "),
    spec: {
      id: "the sub-task",
      targets: targets.map(standIn),
      needs: [0],
      after: [0],
      retries: Math.min(retries, 1),
      retryOnError,
      slotless,
    },
  };
}

const eachKind: Kind = {
  name: "each",
  spec: {
    id: "the sub-task",
    targets: [{ capability: "its items", protocol: "mcp", effect: "read" }],
    needs: [0],
    after: [0],
    retries: 0,
    each: true,
  },
};

/** Nothing but counters passes from one target to the next, so a long list is covered three at a time. */
export function kindsOf(spec: TaskSpec): Kind[] {
  const windows = Math.max(1, spec.targets.length - targetsAtOnce + 1);
  const kinds = spec.each ? [eachKind] : [];
  for (let from = 0; from < windows; from++) kinds.push(kindOf(spec, spec.targets.slice(from, from + targetsAtOnce)));
  return kinds;
}

/** The kinds in a plan, each with the first step that has it. */
export function kindsIn(specs: readonly TaskSpec[]): Map<string, Kind & { step: string }> {
  const kinds = new Map<string, Kind & { step: string }>();
  // Steps with the same calls share their list of targets, so most are passed over at once.
  const seen = new Map<readonly Target[], Set<number>>();
  for (const spec of specs) {
    const flags =
      (spec.retries > 0 ? 8 : 0) + (spec.retryOnError ? 4 : 0) + (spec.each ? 2 : 0) + (spec.slotless ? 1 : 0);
    const known = seen.get(spec.targets) ?? new Set();
    if (known.has(flags)) continue;
    seen.set(spec.targets, known.add(flags));
    for (const kind of kindsOf(spec)) if (!kinds.has(kind.name)) kinds.set(kind.name, { ...kind, step: spec.id });
  }
  return kinds;
}
