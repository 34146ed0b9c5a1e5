// What we predict from a graph object, against what LangGraph does when it runs that object. GRAPHS=N tries more.
import { Annotation, END, GraphRecursionError, START, StateGraph } from "@langchain/langgraph";
import { expect, test } from "vitest";
import { everyChoice, reportOf, runsOf, seeded, workflowOf } from "./support.ts";

const graphs = Number(process.env.GRAPHS ?? 90);
const timeout = graphs * 5000;

/** Each node gets its way in from earlier ones: edges, a join or a router. With `loops`, a router may lead back. */
function randomGraph(seed, loops) {
  const random = seeded(seed);
  const names = [..."abcdef"].slice(0, 3 + random(4));
  const world = { pick: () => 0, steps: [] };
  const builder = new StateGraph(Annotation.Root({ n: Annotation() }));
  const record = (name) => (_, config) => {
    world.steps[config.metadata.langgraph_step] ??= [];
    world.steps[config.metadata.langgraph_step].push(name);
    return {};
  };
  for (const name of names) builder.addNode(name, record(name), { defer: random(6) === 0 });
  const routes = new Map();
  const route = (from, choice) => routes.set(from, [...(routes.get(from) ?? []), choice]);
  const barriers = [];
  for (const [at, name] of names.entries()) {
    const earlier = () => [START, ...names][random(at + 1)];
    const sources = [...new Set([earlier(), earlier(), earlier()].slice(0, 1 + random(3)))];
    const kind = random(3);
    if (kind === 0 && at > 1) {
      const first = random(at - 1);
      const pair = [names[first], names[at - 1]];
      builder.addEdge(pair, name);
      barriers.push({ sources: pair, name });
    } else if (kind === 1) route(sources[0], random(3) === 0 ? [name, names.at(-1)] : [name]);
    else for (const source of sources) builder.addEdge(source, name);
  }
  if (loops) {
    const at = random(names.length);
    route(names[at], [names[random(at + 1)]]);
  }
  for (const [from, listed] of routes) {
    const choices = listed.length === 1 || random(2) === 0 ? [...listed, [END]] : listed;
    routes.set(from, choices);
    // As a user would write it, for the router is read from its text.
    const lines = choices.map((choice, at) => `if (choice === ${at}) return ${JSON.stringify(choice)};`);
    const text = `return () => { const choice = world.pick(${choices.length}, "${from}");\n${lines.join("\n")} }`;
    builder.addConditionalEdges(from, new Function("world", text)(world));
  }
  const compiled = builder.compile();
  const run = async (pick) => {
    Object.assign(world, { pick, steps: [] });
    const ended = await compiled.invoke({ n: 0 }, { recursionLimit: 20 }).then(
      () => true,
      (error) => (error instanceof GraphRecursionError ? false : Promise.reject(error)),
    );
    return { ended, steps: world.steps.filter(Boolean).map((step) => step.sort()) };
  };
  return { compiled, names, barriers, routes, run };
}

const textsOf = (runs) => [...new Set(runs.map(({ steps }) => steps.map((step) => step.join("+")).join(" > ")))].sort();

const found = (report, id) => report.properties.filter((finding) => finding.id === id && finding.step);

test(
  "without loops, the runs and the findings are the real ones",
  async () => {
    const met = { HP10: 0, TL5: 0, W2: 0, clean: 0 };
    for (let seed = 1; seed <= graphs; seed++) {
      const { compiled, names, barriers, run } = randomGraph(seed, false);
      const runs = await everyChoice(run);
      expect(runsOf(await workflowOf(compiled)), `seed ${seed}`).toEqual(textsOf(runs));

      const report = await reportOf(compiled);
      const times = ({ steps }, name) => steps.flat().filter((one) => one === name).length;
      const lastStep = ({ steps }, name) => steps.findLastIndex((step) => step.includes(name));
      const shows = {
        HP10: (one, name) => times(one, name) > 1,
        TL5: (one, name) =>
          barriers.some(
            (barrier) =>
              barrier.name === name &&
              barrier.sources.some((source) => times(one, source) > 0 && lastStep(one, source) >= lastStep(one, name)),
          ),
        W2: (_, name) => runs.every((one) => times(one, name) === 0),
      };
      for (const [id, isShown] of Object.entries(shows)) {
        const real = runs.some((one) => names.some((name) => isShown(one, name)));
        expect(found(report, id).length > 0, `${id}, seed ${seed}`).toBe(real);
        for (const { step, verdict } of found(report, id)) {
          const inRuns = verdict === "violated" ? "every" : "some";
          expect(
            runs[inRuns]((one) => isShown(one, step)),
            `${id} ${step} ${verdict}, seed ${seed}`,
          ).toBe(true);
        }
        if (real) met[id]++;
      }
      if (report.properties.every(({ step }) => !step)) met.clean++;
    }
    for (const [kind, count] of Object.entries(met)) expect(count, kind).toBeGreaterThan(0);
  },
  timeout,
);

/** Answers each router as a counterexample does, going round its loop again and again. */
function following({ events, loopStart }, routes) {
  const asked = new Map();
  return (_, from) => {
    const own = (list) => list.filter(({ node, text }) => node === from && text.includes(" routes to "));
    const [stem, loop] = [own(events.slice(0, loopStart)), own(events.slice(loopStart))];
    const at = asked.get(from) ?? 0;
    asked.set(from, at + 1);
    const { text } = stem[at] ?? loop[(at - stem.length) % loop.length];
    return routes.get(from).findIndex((choice) => text.endsWith(` to ${choice.join(" and ").replace(END, "END")}`));
  };
}

function allows(workflow, { steps, ended }) {
  const walk = (state, at) => {
    if (at === steps.length && !ended) return true;
    const moves = workflow.next(state);
    if (moves.length === 0) return at === steps.length;
    return moves.some(({ event: { starts }, state: after }) =>
      starts ? starts.join() === steps[at]?.join() && walk(after, at + 1) : walk(after, at),
    );
  };
  return walk(workflow.initial, 0);
}

test(
  "with loops, real runs are predicted ones, and an endless path hits the real recursion limit",
  async () => {
    const met = { endless: 0, ending: 0 };
    for (let seed = 1; seed <= graphs / 3; seed++) {
      const { compiled, routes, run } = randomGraph(seed, true);
      const [workflow, random] = [await workflowOf(compiled), seeded(seed)];
      const loops = found(await reportOf(compiled), "W1");
      for (const sampled of [await run(random), await run(random), await run(random)]) {
        expect(allows(workflow, sampled), `seed ${seed}`).toBe(true);
        if (loops.length === 0) expect(sampled.ended, `seed ${seed}`).toBe(true);
      }
      for (const { counterexample } of loops)
        expect((await run(following(counterexample, routes))).ended, `seed ${seed}`).toBe(false);
      met[loops.length > 0 ? "endless" : "ending"]++;
    }
    for (const [kind, count] of Object.entries(met)) expect(count, kind).toBeGreaterThan(1);
  },
  timeout,
);
