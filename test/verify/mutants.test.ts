import { expect, test } from "vitest";
import { shapeNamed, verifyKernel } from "../../src/verify/kernel.ts";
import { verifySpecs } from "../../src/verify/plan.ts";
import { properties } from "../../src/verify/properties.ts";
import { seeded } from "../logic/random.ts";
import { build, localMutants, mutants } from "./mutants.ts";
import { monitoredWalk } from "./walk.ts";

const violated = (report) => report.properties.filter(({ verdict }) => verdict === "violated");
const ids = (list) => list.map(({ id }) => id);

test("every property is broken by some mutant", () => {
  const broken = new Set([...mutants, ...localMutants].flatMap(({ breaks }) => breaks));
  expect(ids(properties).filter((id) => !broken.has(id))).toEqual([]);
});

/** No one run can refute a claim that some path exists, show a loop, or know the day's other requests. */
const isBeyondOneRun = ({ name, breaks }) => /HP1[56]/.test(breaks.join()) || /daily|not counted/.test(name);

test.each([...mutants, ...localMutants])("$name", async (mutant) => {
  const { step, advance } = await build(mutant);
  const shape = shapeNamed(mutant.shape);
  const whole = violated(verifyKernel({ shapes: [shape], step, statesMax: 30_000 }));
  expect(ids(whole)).toEqual(expect.arrayContaining(mutant.breaks));
  for (const { id, counterexample } of whole) {
    if (id !== "HP15" && id !== "HP16") expect(counterexample.events[0].text, id).toMatch(/sends a request/);
  }

  if (localMutants.includes(mutant)) {
    const options = {
      settings: shape.settings,
      formulas: [],
      metered: shape.gates !== undefined,
      advance,
      quick: true,
    };
    const alone = violated(verifySpecs(shape.plans[0], { ...options, statesMax: 30_000 }));
    expect(ids(alone)).toEqual(expect.arrayContaining(mutant.breaks));
  }

  if (isBeyondOneRun(mutant)) return;
  const unseen = new Set(mutant.breaks);
  for (let seed = 0; seed < 5000 && unseen.size > 0; seed++) {
    for (const { id, verdict } of monitoredWalk(shape, seeded(seed), step).verdicts)
      if (verdict === "violated" || verdict === "pending") unseen.delete(id);
  }
  expect([...unseen], "what the monitor missed").toEqual([]);
});
