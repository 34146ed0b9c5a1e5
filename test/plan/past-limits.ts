// Run by limits.test.ts in a process with little memory. Prints what each oversized input was told.
import { parseDocument } from "../../src/common/document.ts";
import type { Json, JsonObject } from "../../src/common/json.ts";
import { readPlan } from "../../src/plan/format.ts";
import { createEvaluator } from "../../src/policy/evaluator.ts";
import { capability, gate, problemsOf, said, scopeOf } from "./support.ts";

const count = (length: number): number[] => Array.from({ length }, (_, at) => at);
const read = (text: string, file = "a.yaml"): string => said(problemsOf(() => parseDocument(text, file)));
const fill = (source: string, big: Json = count(1000)): string => {
  const scope = scopeOf({}, { inputs: { big: { value: big, origins: ["user"] } } });
  return said([gate([], { a: `\${{ ${source.replaceAll("BIG", "inputs.big")} }}` }, { scope }).problem]);
};
const validate = (inputSchema: JsonObject, a: Json): string =>
  said([gate([], { a }, { capability: capability("bank/transfer", { inputSchema }) }).problem]);
const doubled = (seed: string, twice: string): string =>
  `${`cel.bind(x, ${seed}, `}${`cel.bind(x, ${twice}, `.repeat(40)}x${")".repeat(41)}`;
const nested = (depth: number, key: string): JsonObject =>
  count(depth).reduce<JsonObject>((inner) => ({ [key]: inner }), {});
const trap = `${"a".repeat(50)}!`;

const cases: Record<string, () => string> = {
  "file size": () => read("#".repeat(17 * 1024 * 1024)),
  "YAML tokens": () => read(`a: [${"1,".repeat(2_000_000)}]`),
  "JSON values": () => read(`[${"1,".repeat(2_000_000)}]`, "a.json"),
  "JSON depth": () => read("[".repeat(1_000_000), "a.json"),
  "YAML flow depth": () => read(`a: ${"[".repeat(100_000)}`),
  "YAML block depth": () => read(`${"- ".repeat(100_000)}a`),
  "alias count": () =>
    read(
      `a0: &a0 [x]\n${count(40)
        .map((at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}]`)
        .join("\n")}`,
    ),
  "alias text": () => read(`a: &a ${"x".repeat(100_000)}\nb: [${"*a,".repeat(1000)}]`),
  "alias depth": () =>
    read(
      `a0: &a0 [x]\n${count(200)
        .map((at) => `a${at + 1}: &a${at + 1} [*a${at}]`)
        .join("\n")}`,
    ),
  steps: () =>
    said(
      problemsOf(() => readPlan({ steps: Object.fromEntries(count(50_001).map((at) => [`s${at}`, { call: "x/y" }])) })),
    ),
  items() {
    const items = createEvaluator([]).items("a", { call: "x/y", each: count(100_001) }, scopeOf());
    return said(items.ok ? [] : [items.problem]);
  },
  "expression length": () => fill(`'${"a".repeat(20_000)}'`),
  "expression depth": () => fill(`${"(".repeat(500)}1${")".repeat(500)}`),
  "expression work": () => fill("BIG.all(a, BIG.all(b, BIG.all(c, true))) || true"),
  "swallowed errors": () => fill("BIG.exists(a, BIG.exists(b, BIG.exists(c, a.x)))"),
  "list growth": () => fill("BIG.map(a, BIG.map(b, BIG + BIG))"),
  "map growth": () => fill("BIG.map(a, BIG.map(b, {'a': {'b': {}}}))"),
  "text doubling": () => fill(doubled("'ab'", "x + x")),
  "shared parts": () => fill(doubled("[]", "[x, x]")),
  join: () => fill("BIG.split('').join(BIG)", "a".repeat(100_000)),
  split: () => fill("BIG.split('')", "a".repeat(8_000_000)),
  "result depth": () => fill("BIG", nested(100_000, "a")),
  "CEL pattern": () => fill("BIG.matches('^(?=a)(a+)+$')", trap),
  "schema pattern": () => validate({ properties: { a: { pattern: "^(?=a)(a+)+$" } } }, trap),
  "schema depth": () => validate(nested(500, "not"), 1),
  "schema size": () => validate({ required: ["a".repeat(2_000_000)] }, 1),
};

console.log(JSON.stringify(Object.fromEntries(Object.entries(cases).map(([name, run]) => [name, run()]))));
