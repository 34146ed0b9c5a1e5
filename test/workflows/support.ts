import { judgeWorkflow, readWorkflow } from "../../src/inspect/workflows/index.ts";

export const workflowOf = (value, declared = {}) => readWorkflow({ name: "", value }, "workflow.json", declared);

export async function reportOf(value, { reads, writes, ...options } = {}) {
  return judgeWorkflow(await workflowOf(value, { reads, writes }), options);
}

/** What a user is alarmed by, as `HP10 violated Join`. */
export const alarms = ({ properties }) =>
  properties
    .filter(({ verdict }) => ["violated", "possible", "inconclusive"].includes(verdict))
    .map(({ id, verdict, step }) => `${id} ${verdict} ${step}`);

export const findingOf = ({ properties }, id) => properties.find((property) => property.id === id);

export const pathOf = (report, id) => findingOf(report, id).counterexample.events.map(({ text }) => text);

/**
 * An n8n export. A node is a type, or [type, parameters, settings], and they stand on the canvas from top to bottom.
 * A chain is `A > If`, `If:1 > Merge#1` (output 1 to input 1), or `Tool ~ Agent`.
 */
export function n8n(nodes, ...chains) {
  const connections = {};
  for (const chain of chains) {
    const type = chain.includes("~") ? "ai_tool" : "main";
    const stops = chain.split(/ [>~] /).map((stop) => /^(.*?)(?:#(\d))?(?::(\d))?$/.exec(stop));
    for (const [at, [, node, input = 0]] of stops.slice(1).entries()) {
      const [, from, , output = 0] = stops[at];
      connections[from] ??= {};
      connections[from][type] ??= [];
      const outputs = connections[from][type];
      while (outputs.length <= output) outputs.push([]);
      outputs[output].push({ node, type, index: Number(input) });
    }
  }
  const versions = { merge: 3, splitInBatches: 3, switch: 3, webhook: 2, if: 2, filter: 2 };
  const listed = Object.entries(nodes).map(([name, node], at) => {
    const [type, parameters = {}, settings] = [node].flat();
    const typeVersion = versions[type] ?? 1;
    return { name, type: `n8n-nodes-base.${type}`, typeVersion, position: [0, at * 100], parameters, ...settings };
  });
  return { name: "Sample", nodes: listed, connections, settings: { executionOrder: "v1" } };
}

/** Every whole run of a workflow without cycles, as the lists of nodes that start together. */
export function runsOf(workflow) {
  const runs = new Set();
  const walk = (state, run) => {
    const steps = workflow.next(state);
    if (steps.length === 0) runs.add(run.join(" > "));
    for (const { event, state: after } of steps) {
      walk(after, event.starts?.length ? [...run, event.starts.join("+")] : run);
    }
  };
  walk(workflow.initial, []);
  return [...runs].sort();
}

/** Calls `run` once for every sequence of answers that its `pick(count)` can give. */
export async function everyChoice(run) {
  const results = [];
  const scripts = [[]];
  for (const script of scripts) {
    const given = [];
    const pick = (count) => {
      if (given.length >= script.length) for (let other = 1; other < count; other++) scripts.push([...given, other]);
      given.push(script[given.length] ?? 0);
      return given.at(-1);
    };
    results.push(await run(pick));
  }
  return results;
}

/** Whole numbers below a bound, the same for the same seed. */
export function seeded(seed) {
  let state = seed * 7919 + 1;
  return (bound) => {
    state = (state * 48271) % 2147483647;
    return Math.floor(state / 16) % bound;
  };
}
