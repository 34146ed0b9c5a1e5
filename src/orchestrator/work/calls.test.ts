import { expect, test } from "vitest";
import { buildDag } from "../../plan/dag.ts";
import { noteFitted, stillFits, takeFitted } from "./calls.ts";

const plan = { steps: { pay: { call: "bank/pay", fallback: ["other/pay"] }, note: { call: "host/value" } } };
const registryOf = (capabilities) => ({ standing: (id) => ({ capability: capabilities[id] }) });
const described = { "bank/pay": {}, "other/pay": {} };

test.each([
  ["nothing has changed", described, described, true],
  ["a fallback was described again", described, { ...described, "other/pay": {} }, false],
  ["a capability is gone", described, { "other/pay": described["other/pay"] }, false],
  ["a capability is as unknown as it was", {}, {}, false],
])("whether a plan's calls are checked again when %s", (_, before, after, fits) => {
  noteFitted(buildDag(plan).dag, registryOf(before), "ann");
  expect(stillFits(takeFitted(plan), registryOf(after), "ann")).toBe(fits);
  expect(takeFitted(plan)).toBeUndefined();
});
