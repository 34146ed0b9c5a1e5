// Times the check of one plan, first in this new process and then warm: node plan.mjs STEPS
import { buildDag } from "../../dist/src/plan/dag.js";

const steps = Number(process.argv[2]);
const width = 10;

/** Layers of ten steps, each needing two of the layer before. Every tenth step is a write. */
function planOf() {
  const entries = Array.from({ length: steps - 1 }, (_, index) => {
    const above = index - width - (index % width);
    const needs = above < 0 ? ["risk"] : [`s${above + (index % width)}`, `s${above + ((index + 1) % width)}`];
    return [`s${index}`, { call: index % 10 === 9 ? "bank/transfer" : "market/quotes", needs }];
  });
  return { steps: { risk: { call: "advisor/risk" }, ...Object.fromEntries(entries) } };
}

const rules = [
  { call: "bank/transfer", precededBy: "advisor/risk" },
  { formula: 'AG(invoked("bank/transfer") -> completed("advisor/risk"))' },
];
const lookup = (id) => ({ id, protocol: "mcp", effect: id.startsWith("bank") ? "write" : "read", inputSchema: {} });
const { dag } = buildDag(planOf());

const started = performance.now();
const [{ specsOf }, { judgePlan }, { checkFormulas }, { smallSettings }] = await Promise.all(
  ["policy/specs", "policy/judge", "verify/plan", "verify/shape"].map((name) => import(`../../dist/src/${name}.js`)),
);

async function check() {
  const scope = { runId: "", author: "user", words: "", inputs: {} };
  const formulas = [{ id: "rule", text: rules[1].formula }];
  const problems = [
    ...judgePlan(dag, rules, { lookup, scope, user: "local", marks: [] }),
    ...(await checkFormulas(specsOf(dag, rules, lookup), { settings: smallSettings, formulas })),
  ];
  if (problems.length > 0) throw new Error(problems[0].cause);
}

await check();
const firstMs = performance.now() - started;
const times = [];
for (let round = 0; round < 11; round++) {
  const before = performance.now();
  await check();
  times.push(performance.now() - before);
}
times.sort((one, other) => one - other);
console.log(JSON.stringify({ firstMs, warmMs: times[5] }));
