import { expect, test } from "vitest";
import { clauses } from "../../src/verify/contract/clauses.ts";
import { shapeNamed, verifyKernel } from "../../src/verify/kernel.ts";
import { properties } from "../../src/verify/properties.ts";
import { seeded } from "../logic/random.ts";
import { build, ledgerMutants, localMutants, mutants } from "./mutants.ts";
import { monitoredWalk } from "./walk.ts";

const violated = ({ properties, contract }) =>
  [...properties, ...contract].filter(({ verdict }) => verdict === "violated");
const ids = (list) => list.map(({ id }) => id);

test("every property, and every clause of the contract, is broken by some mutant", () => {
  const broken = new Set([...mutants, ...localMutants, ...ledgerMutants].flatMap(({ breaks }) => breaks));
  expect([...ids(properties), ...Object.keys(clauses)].filter((id) => !broken.has(id))).toEqual([]);
});

/** No one run can refute a claim that some path exists, show a loop, or know the day's other requests. */
const isBeyondOneRun = ({ name, breaks }) => /HP1[56]/.test(breaks.join()) || /daily|are not counted/.test(name);

test.each([...mutants, ...localMutants])("$name", async (mutant) => {
  const kernel = await build(mutant);
  const shape = shapeNamed(mutant.shape);
  const proof = verifyKernel({ shapes: [shape], kernel, statesMax: 10_000 });
  expect([proof.holds, ids(violated(proof))]).toEqual([false, expect.arrayContaining(mutant.breaks)]);
  for (const { id, counterexample } of violated(proof)) {
    if (!["HP15", "HP16", "C2", "C10"].includes(id))
      expect(counterexample.events[0].text, id).toMatch(/sends a request/);
  }

  if (isBeyondOneRun(mutant)) return;
  const unseen = new Set(mutant.breaks.filter((id) => !(id in clauses)));
  for (let seed = 0; seed < 5000 && unseen.size > 0; seed++) {
    for (const { id, verdict } of monitoredWalk(shape, seeded(seed), kernel).verdicts)
      if (verdict === "violated" || verdict === "pending") unseen.delete(id);
  }
  expect([...unseen], "what the monitor missed").toEqual([]);
});

test.each(ledgerMutants)("runs that share a store show that $name", async (mutant) => {
  const proof = verifyKernel({ shapes: [shapeNamed(mutant.shape)], kernel: await build(mutant), statesMax: 10_000 });
  expect(ids(violated(proof))).toEqual(expect.arrayContaining(mutant.breaks));
});

// Each takes a second or more, so these stand for the rest.
const alone = /call has no deadline|probe goes|dead parent|without a key/;

test.each(localMutants.filter(({ name }) => alone.test(name)))("one call alone shows that $name", async (mutant) => {
  const proof = verifyKernel({ shapes: [shapeNamed("any call")], kernel: await build(mutant), statesMax: 12_000 });
  // Its calls are explored as MCP calls.
  expect(ids(violated(proof))).toEqual(expect.arrayContaining(mutant.breaks.filter((id) => id !== "HP13")));
});

test("one call alone shows faults that lie deep: past a fallback, and past an approval", async () => {
  const deep = localMutants.filter(({ name }) => /may have run falls back|other arguments/.test(name));
  const kernel = await build({ ...deep[0], patches: deep.flatMap(({ patches }) => patches) });
  const proof = verifyKernel({ shapes: [shapeNamed("any call")], kernel, statesMax: 25_000 });
  expect(ids(violated(proof))).toEqual(["X1", "X3"]);
});
