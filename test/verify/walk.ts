// Random runs through a shape's world, and random small plans.
import type { Effect } from "../../src/common/capability.ts";
import type { TaskSpec } from "../../src/kernel/vocabulary.ts";
import type { Kernel } from "../../src/verify/kernel-api.ts";
import { RunMonitor } from "../../src/verify/monitor.ts";
import type { Shape } from "../../src/verify/shape.ts";
import { wholePlan } from "../../src/verify/system.ts";

export type Random = (below: number) => number;

/** The monitor of one run, which ends with the response, when the world may stall, or after 200 events. */
export function monitoredWalk(shape: Shape, random: Random, kernel?: Kernel, formulas = []) {
  // A broken kernel may throw. The walk then takes another way.
  const system = wholePlan(shape, { kernel, onBreach: kernel && (() => {}) });
  const monitor = new RunMonitor({ settings: shape.settings, formulas });
  const problems = [];
  let state = system.initial;
  for (let count = 0; count < 200; count++) {
    const macrosteps = system.macrosteps(state);
    if (macrosteps.length === 0 || (system.mayStall(state) && random(3) === 0)) break;
    // The first choice is the expected one. Favouring it lets a run get far before something goes wrong.
    const expected = macrosteps.find(({ event }) => event.type !== "cancelRequested");
    const { event, moves, next } = (random(2) && expected) || macrosteps[random(macrosteps.length)];
    problems.push(monitor.observe(event, moves));
    state = next;
  }
  return { verdicts: monitor.verdicts(), problems: problems.filter(Boolean), state };
}

export function randomPlan(random: Random, size: number, calls = ["a/x", "a/y", "b/z", "c/w"]): TaskSpec[] {
  const target = () => ({
    capability: calls[random(calls.length)],
    protocol: (["mcp", "a2a"] as const)[random(2)],
    effect: (["read", "idempotent", "write"] as Effect[])[random(3)],
  });
  return Array.from({ length: size }, (_, position) => {
    const edges = Array.from({ length: position }, () => random(4));
    const parents = (...kinds: number[]) => edges.flatMap((kind, parent) => (kinds.includes(kind) ? [parent] : []));
    return {
      id: `s${position}`,
      targets: random(5) === 0 ? [target(), target()] : [target()],
      needs: parents(0, 1),
      after: parents(2),
      retries: Number(random(5) === 0),
    };
  });
}
