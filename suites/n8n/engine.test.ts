// What we predict from an export, against n8n's own engine with its own Merge and Loop Over Items nodes.
import { createRequire } from "node:module";
import { expect, test } from "vitest";
import { alarms, everyChoice, n8n, reportOf, runsOf, seeded, workflowOf } from "../../test/workflows/support.ts";

if (!process.env.N8N_MODULES) throw new Error("This suite needs n8n's engine. Run it with .ci/run n8n.");
const require = createRequire(`${process.env.N8N_MODULES}/`);
require("reflect-metadata");
const { WorkflowExecute } = require("n8n-core");
const { NodeHelpers, Workflow } = require("n8n-workflow");
const real = (name) => new (require(`n8n-nodes-base/dist/nodes/${name}/${name}.node.js`)[name])();

const workflows = Number(process.env.GRAPHS ?? 200);
const world = { pick: () => 0, tries: [] };

/** The nodes that read data choose by `pick`, so that every way the data can go is run. */
const choosing = (outputs, execute) => ({
  description: { properties: [], inputs: ["main"], outputs: Array(outputs).fill("main") },
  async execute() {
    return execute(this.getInputData());
  },
});

const types = {
  merge: real("Merge"),
  splitInBatches: real("SplitInBatches"),
  set: real("NoOp"),
  manualTrigger: real("NoOp"),
  if: choosing(
    2,
    (items) =>
      [
        [items, []],
        [[], items],
        [items.slice(0, 1), items.slice(1)],
      ][world.pick(items.length > 1 ? 3 : 2)],
  ),
  // Stands for a list, such as of a team's members.
  code: choosing(1, () => [[{ json: { id: 1 } }, { json: { id: 2 } }]]),
  // Notes the key of each try, as n8n evaluates it. The first try fails.
  httpRequest: {
    description: {
      properties: [{ name: "headerParameters", type: "json", default: {} }],
      inputs: ["main"],
      outputs: ["main"],
    },
    async execute() {
      const items = this.getInputData();
      world.tries.push(items.map((_, at) => this.getNodeParameter("headerParameters", at).parameters[0].value));
      if (world.tries.length === 1) throw new Error("timed out");
      return [items];
    },
  },
  filter: choosing(1, (items) => [world.pick(2) ? [] : items]),
};

const nodeTypes = {
  getByNameAndVersion: (type, version) => NodeHelpers.getVersionedNodeType(types[type.split(".")[1]], version),
};

async function execute(file, pick) {
  world.pick = pick;
  const workflow = new Workflow({ ...structuredClone(file), active: false, nodeTypes });
  const started = [];
  const runHook = async (hook, [node]) => {
    if (hook === "nodeExecuteBefore" && !workflow.getNode(node).disabled) started.push(node);
  };
  // The engine only builds text from these addresses.
  const urls = { webhookWaitingBaseUrl: "http://127.0.0.1/wait", formWaitingBaseUrl: "http://127.0.0.1/form" };
  const engine = new WorkflowExecute(
    { hooks: { runHook }, executionId: "1", currentNodeExecutionIndex: 0, ...urls },
    "trigger",
  );
  const { data } = await engine.run({ workflow, startNode: workflow.getNode("Start") });
  if (data.resultData.error) throw new Error(data.resultData.error.stack);
  // Two batches stand for any number.
  return started.join(" > ").replace(/(([A-G])2 > \2 > \2(?:2))(?: > \2 > \2(?:2))+/g, "$1");
}

const merges = [{}, {}, { mode: "chooseBranch" }, { mode: "combine", combineBy: "combineByPosition" }];

function randomWorkflow(seed) {
  const random = seeded(seed);
  const legacy = seed % 10 === 0;
  const [nodes, chains, outputs] = [{ Start: "manualTrigger" }, [], ["Start"]];
  const output = () => outputs[random(outputs.length)];
  for (const name of [..."ABCDEFG"].slice(0, 3 + random(5))) {
    const type = ["set", "set", "if", "filter", legacy ? "set" : "merge", legacy ? "if" : "merge", "splitInBatches"][
      random(7)
    ];
    const settings = {
      position: [random(3) * 100, random(3) * 100],
      disabled: random(12) === 0,
      alwaysOutputData: random(12) === 0,
    };
    nodes[name] = [
      type,
      type === "merge" ? merges[random(4)] : {},
      type === "splitInBatches" ? { position: settings.position } : settings,
    ];
    const wires = [`${output()} > ${name}`];
    if (type === "merge") wires.push(`${output()} > ${name}#1`);
    if (type !== "splitInBatches" && random(4) === 0) wires.push(`${output()} > ${name}`);
    if (type === "splitInBatches") {
      nodes[`${name}2`] = random(3) ? "set" : "filter";
      wires.push(`${name}:1 > ${name}2 > ${name}`);
    }
    chains.push(...new Set(wires));
    outputs.push(name, ...(type === "if" ? [`${name}:1`] : []));
  }
  return { ...n8n(nodes, ...chains), ...(legacy && { settings: {} }) };
}

test("every real run is a predicted one, node for node", { timeout: workflows * 5000 }, async () => {
  const counts = { runs: 0, exact: 0, missed: [] };
  for (let seed = 1; seed <= workflows; seed++) {
    const file = randomWorkflow(seed);
    const runs = [...new Set(await everyChoice((pick) => execute(file, pick)))];
    const predicted = runsOf(await workflowOf(file));
    const missed = runs.find((run) => !predicted.includes(run));
    if (missed) counts.missed.push(`seed ${seed}: ${missed}`);
    counts.runs += runs.length;
    if (!missed && predicted.length === runs.length) counts.exact++;
  }
  console.log(
    `${workflows} workflows, ${counts.runs} real runs; the predicted runs are exactly those in ${counts.exact}.`,
  );
  expect(counts.missed).toEqual([]);
  expect(counts.exact).toBeGreaterThan(workflows * 0.8);
});

test.each([
  [false, 2],
  ["={{ false }}", 2],
  ["true", 2],
  ["={{ $prevNode.name === 'Members' }}", 4],
])("an inner loop with Reset %j serves %i of 4 items, and is a finding if it loses some", async (reset, served) => {
  const Inner = ["splitInBatches", { options: { reset } }];
  const file = n8n(
    { Start: "manualTrigger", Teams: "code", Outer: "splitInBatches", Members: "code", Inner, Mail: "set" },
    "Start > Teams > Outer:1 > Members > Inner:1 > Mail > Inner > Outer",
  );
  expect((await execute(file, () => 0)).match(/Mail/g)).toHaveLength(served);
  expect(alarms(await reportOf(file))).toEqual(served < 4 ? ["TL5 possible Inner"] : []);
});

test.each([
  "={{ $json.id }}",
  "={{ $json.id }}-{{ $runIndex }}",
  "={{ $execution.id }}-{{ $itemIndex }}",
  "={{ $json.id }}-{{ $now.toMillis() }}",
  "={{ $json.id }}-{{ Date.now() }}",
  "={{ Math.random() }}",
  "={{ $execution.id }}",
  "={{ $input.first().json.id }}",
  "{{ $json.id }}",
])("X1 holds under the key %s only if n8n keeps it on a retry, and gives each item its own", async (value) => {
  const request = { method: "POST", headerParameters: { parameters: [{ name: "Idempotency-Key", value }] } };
  const Pay = ["httpRequest", request, { retryOnFail: true, waitBetweenTries: 5 }];
  const file = n8n({ Start: "manualTrigger", Orders: "code", Pay }, "Start > Orders > Pay");
  world.tries = [];
  await execute(file, () => 0);
  const [first, second] = world.tries;
  const isSound = first[0] !== first[1] && first.join() === second.join();
  const { verdict } = (await reportOf(file)).properties.find(({ id }) => id === "X1");
  expect(verdict === "holds", JSON.stringify(world.tries)).toBe(isSound);
});
