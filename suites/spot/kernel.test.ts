// Spot judges the kernel's own graphs, and those of broken kernels, against the same formulas.
import { expect, test } from "vitest";
import { claims } from "../../src/verify/claims.ts";
import { instancesOn } from "../../src/verify/judge.ts";
import { shapeNamed } from "../../src/verify/kernel.ts";
import { unfold } from "../../src/verify/kripke.ts";
import { wholePlan } from "../../src/verify/system.ts";
import { build, localMutants } from "../../test/verify/mutants.ts";
import { askSpot } from "./oracle.ts";

/** The properties that both find violated. */
function agreed(shape, asPrinted, kernel) {
  const all = claims(asPrinted);
  const { checker, instances } = instancesOn(unfold(wholePlan(shapeNamed(shape), { kernel }), {}), all);
  const violated = new Set();
  // One sub-task's formulas at a time, which keeps Spot's alphabet small.
  for (let place = 0; instances.some((formulas) => formulas[place]); place++) {
    const asked = all.flatMap(({ property }, position) =>
      instances[position][place] ? [[property.id, instances[position][place]]] : [],
    );
    const spots = askSpot(
      checker,
      asked.map(([, formula]) => formula),
    );
    asked.forEach(([id, formula], position) => {
      expect(spots[position], id).toBe(checker.verdict(formula) === "holds");
      if (!spots[position]) violated.add(id);
    });
  }
  return [...violated];
}

test.each(["phases", "chain", "fallback", "approval", "slot"])("Spot agrees that all hold on %s", (shape) => {
  expect(agreed(shape, false)).toEqual([]);
});

test("Spot agrees on the four printed forms", () => {
  expect(agreed("phases", true).sort()).toEqual(["HP11", "HP2", "HP3", "HP4"]);
});

test.each(localMutants.filter((_, position) => position % 6 === 0))("Spot agrees when $name", async (mutant) => {
  expect(agreed(mutant.shape, false, await build(mutant))).toEqual(expect.arrayContaining(mutant.breaks));
});
