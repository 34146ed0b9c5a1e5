import { expect, test } from "vitest";
import { project } from "../../test/support/cli.ts";
import { build, localMutants } from "../../test/verify/mutants.ts";
import { shapeNamed } from "../verify/kernel.ts";
import { verifySpecs } from "../verify/plan.ts";
import { provedKinds } from "./proved-kinds.ts";

const { plans, settings } = shapeNamed("chain");
const check = (dir, more = {}) => verifySpecs(plans[0], { settings, formulas: [], proved: provedKinds(dir), ...more });

test("a kind is explored once for a data folder, and again when the code or the file changes", () => {
  const { dir, read, write } = project();
  expect(check(dir).explored).toHaveLength(3);
  expect(check(dir)).toMatchObject({ holds: true, explored: [] });
  expect(check(dir, { metered: true }).explored).toHaveLength(2);

  write("proved-kinds.json", { ...JSON.parse(read("proved-kinds.json")), code: "another" });
  expect(check(dir).explored).toHaveLength(3);
  write("proved-kinds.json", "{");
  expect(check(dir).explored).toHaveLength(3);
});

test("the kinds that the build explored serve a new data folder, unless the code has changed since", () => {
  const { dir: built, read, write } = project();
  const explored = () => check("", { proved: provedKinds(project().dir, built) }).explored;
  check(built);
  expect(explored()).toEqual([]);
  write("proved-kinds.json", { ...JSON.parse(read("proved-kinds.json")), code: "another" });
  expect(explored()).toHaveLength(3);
});

test("a kind that breaks a property is not remembered", async () => {
  const { dir } = project();
  const { advance } = await build(localMutants[0]);
  expect([check(dir, { advance }).holds, check(dir, { advance }).holds]).toEqual([false, false]);
});
