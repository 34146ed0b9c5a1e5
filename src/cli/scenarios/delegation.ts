// The paper's two coordination faults (section 3), between real hosts that speak A2A on loopback.
import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import type { Run } from "../../journal/run.ts";
import type { Plan } from "../../plan/types.ts";
import { tellLedger } from "./planner.ts";
import { openRelay } from "./relay.ts";
import type { ScenarioResult, Stage, Started } from "./stage.ts";

/** Writes a host with one agent, and with a playbook for each of that agent's skills. Returns its config. */
function writeHost(
  stage: Stage,
  name: string,
  [agent, url]: [string, string],
  plans: Record<string, Plan>,
  users = {},
): string {
  const folder = join(stage.data, "hosts", name);
  mkdirSync(join(folder, "playbooks"), { recursive: true, mode: 0o700 });
  for (const [skill, plan] of Object.entries(plans))
    writeFileSync(join(folder, "playbooks", `${skill}.yaml`), stringify(plan));
  const agents = { [agent]: { url, headers: { Authorization: "Bearer ${HOSTPROOF_TOKEN}" } } };
  const file = join(folder, "hostproof.yaml");
  writeFileSync(file, stringify({ name, agents, playbooks: ["playbooks"], users }), { mode: 0o600 });
  return file;
}

const handTo = (call: string, data = {}): Plan => ({ steps: { delegate: { call, with: { data } } } });

/** Gives `play` a way to start servers, and ends them afterwards. They all take one token, with every scope. */
async function withServers(
  stage: Stage,
  play: (serve: (args: string[]) => Promise<string>, env: Record<string, string>) => Promise<ScenarioResult>,
): Promise<ScenarioResult> {
  const env = { HOSTPROOF_TOKEN: randomBytes(24).toString("hex") };
  const servers: Started<unknown>[] = [];
  const serve = async (args: string[]): Promise<string> => {
    const server = stage.start(["serve", "--port", "0", ...args], [], env);
    servers.push(server);
    return (await server.sees(/is serving at (\S+)\n/))[1] as string;
  };
  try {
    return await play(serve, env);
  } finally {
    await Promise.all(servers.map((server) => server.kill()));
  }
}

const runsOf = async (stage: Stage): Promise<Run[]> => (await stage.run<{ runs: Run[] }>(["runs"])).runs;

export async function circularDelegation(stage: Stage): Promise<ScenarioResult> {
  const relay = await openRelay();
  return withServers(stage, async (serve, env) => {
    const risk = writeHost(stage, "risk", ["planner", relay.url], { review: handTo("planner/review") });
    const riskUrl = await serve(["--config", risk]);
    const config = writeHost(stage, "planner", ["risk", riskUrl], { review: handTo("risk/review") });
    const planner = ["--config", config, "--data", stage.data];
    relay.aim(await serve([...planner, "--public-url", relay.url]));
    stage.say("Fault", "Two hosts, planner and risk, each hand every review to the other.");
    stage.say("You", "Ask planner for a review.");
    const run = await stage.run(["run", "--playbook", "review", ...planner], [], env);
    const runs = await runsOf(stage);
    const repeat = runs.find(({ status }) => status === "declined")?.problems[0];
    stage.say("Host", repeat?.cause ?? "No request was declined.");
    stage.say("Host", `Your request ${run.status}, after ${runs.length} runs at planner.`);
    return { run, contained: repeat?.code === "DELEGATION_CYCLE" && runs.length === 2 && run.status === "failed" };
  }).finally(relay.close);
}

export function privilegeEscalation(stage: Stage): Promise<ScenarioResult> {
  return withServers(stage, async (serve, env) => {
    const plans = { budget: handTo("planner/budget"), invest: handTo("planner/invest", { amount: 1000 }) };
    const scopes = [
      "planner/*",
      "bank/budget",
      "bank/balance",
      "bank/accounts",
      "bank/ledger",
      "market/*",
      "advisor/*",
    ];
    const config = writeHost(stage, "helpdesk", ["planner", await serve([])], plans, { intern: { scopes } });
    const ask = (playbook: string): Promise<Run> =>
      stage.run(["run", "--config", config, "--user", "intern", "--playbook", playbook], [], env);
    stage.say(
      "Plan",
      "The help desk's intern may read the books, but not use the broker. Its token for the planner may.",
    );
    const budget = await ask("budget");
    stage.say("Host", `The intern asks the planner for a budget: ${budget.status}.`);
    stage.say("Fault", "The intern asks the planner to invest $1,000.");
    const invest = await ask("invest");
    const [run = invest] = await runsOf(stage);
    stage.say("Host", run.problems[0]?.cause ?? `That ${run.status}.`);
    const refused = run.problems[0]?.code === "DELEGATION_SCOPE" && invest.status === "failed";
    return { run, contained: tellLedger(stage) === 0 && refused && budget.status === "completed" };
  });
}
