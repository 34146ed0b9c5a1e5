import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { check, type Logic, type Model } from "../../src/logic/index.ts";
import { replay } from "../../test/logic/replay.ts";

type Arcs = [place: number, weight: number][];
/** A constant, or the places whose tokens are added up. */
type Amount = number | number[];

interface Net {
  name: string;
  states: number;
  marking: number[];
  transitions: { take: Arcs; give: Arcs }[];
  atoms: Record<string, { fireable?: number[]; atMost?: [Amount, Amount] }>;
  formulas: { logic: Logic; text: string; holds: boolean }[];
}

function modelOf(net: Net): Model<number[], number> {
  const canFire = (tokens: number[], index: number): boolean =>
    net.transitions[index]?.take.every(([place, weight]) => (tokens[place] ?? 0) >= weight) ?? false;
  const sum = (tokens: number[], amount: Amount): number =>
    typeof amount === "number" ? amount : amount.reduce((total, place) => total + (tokens[place] ?? 0), 0);
  const atoms: Model<number[]>["atoms"] = { stuck: (tokens) => net.transitions.every((_, at) => !canFire(tokens, at)) };
  for (const [name, { fireable = [], atMost }] of Object.entries(net.atoms)) {
    atoms[name] = (tokens) =>
      atMost ? sum(tokens, atMost[0]) <= sum(tokens, atMost[1]) : fireable.some((index) => canFire(tokens, index));
  }
  return {
    initial: net.marking,
    atoms,
    next(tokens) {
      const successors = [];
      for (const [event, { take, give }] of net.transitions.entries()) {
        if (!canFire(tokens, event)) continue;
        const state = tokens.slice();
        for (const [place, weight] of take) state[place] = (state[place] ?? 0) - weight;
        for (const [place, weight] of give) state[place] = (state[place] ?? 0) + weight;
        successors.push({ event, state });
      }
      return successors;
    },
  };
}

if (!process.env.CORPUS) throw new Error("This suite needs CORPUS, the folder that holds mcc/.");
const folder = join(process.env.CORPUS, "mcc");
const nets: Net[] = readdirSync(folder)
  .filter((file) => file.endsWith(".json"))
  .map((file) => JSON.parse(readFileSync(join(folder, file), "utf8")));

test("the corpus is whole", () => {
  expect(nets).toHaveLength(43);
  expect(nets.flatMap(({ formulas }) => formulas)).toHaveLength(2752);
});

test.each(nets)("$name", (net) => {
  const model = modelOf(net);
  const report = check(model, net.formulas);
  expect(report.states).toBe(net.states);
  expect(report.properties.map(({ formula, verdict }) => [formula, verdict])).toEqual(
    net.formulas.map(({ text, holds }) => [text, holds ? "holds" : "violated"]),
  );
  for (const { counterexample, witness } of report.properties) {
    const trace = counterexample ?? witness;
    if (trace) replay(model, trace);
  }
});
