// The scenarios that need only the financial planner. What the host says in them is quoted from its Run.
import { taskStates } from "../../../examples/financial-planner/agents/tasks.ts";
import { formatCents } from "../../../examples/financial-planner/money.ts";
import type { JsonObject } from "../../common/json.ts";
import type { Run } from "../../journal/run.ts";
import type { Plan } from "../../plan/types.ts";
import type { Listing } from "../../registry/types.ts";
import { plannerFolder } from "../demo-folder.ts";
import { counted } from "../screen/text.ts";
import type { ScenarioResult, Stage } from "./stage.ts";

const orderIn = ({ steps }: Plan): JsonObject => (steps.invest as { with: JsonObject }).with.data as JsonObject;

/** Says what the bank's own file holds, and returns the number of payments. */
export function tellLedger(stage: Stage): number {
  const paid = stage.payments();
  const entries = paid.map(({ cents, to }) => `${formatCents(cents)} to ${to}`).join(", ");
  stage.say("Bank", paid.length === 0 ? "No payment." : `${counted(paid.length, "payment")}: ${entries}.`);
  return paid.length;
}

function tellStep(stage: Stage, { steps }: Run, id: string): void {
  const { state = "missing", call = "", reason = "" } = steps[id] ?? {};
  stage.say("Host", `${id} (${call}) ended ${state}. ${reason}`.trim());
}

export async function crashAfterPayment(stage: Stage): Promise<ScenarioResult> {
  const host = stage.start(["demo"], ["lost-confirmation"]);
  const [, id = ""] = await host.sees(/^run (\S+)$/m);
  await host.sees(/Confirming the payment/);
  await host.kill();
  stage.say("Fault", "The broker has paid, but not yet said so. The host gets kill -9.");
  const before = tellLedger(stage);
  stage.say("You", `hostproof resume ${id}`);
  const run = await stage.run(["resume", id]);
  tellStep(stage, run, "invest");
  const after = tellLedger(stage);
  return { run, contained: run.status === "completed" && before === 1 && after === 1 };
}

export async function runItAgain(stage: Stage): Promise<ScenarioResult> {
  // The playbook's own reference is the run's id, which would make each start's order a different one.
  const args = stage.investing((plan) => {
    const reference = "savings-plan";
    orderIn(plan).reference = reference;
    Object.assign(plan.steps.confirm ?? {}, { with: { reference } });
  });
  const first = await stage.run(args, ["ledger-down"]);
  stage.say(
    "Fault",
    `The broker has invested $1,000, and then the bank's ledger is down: run ${first.run} ${first.status}.`,
  );
  stage.say("You", "The same command again, with no key and no rule against it.");
  const {
    run: id,
    waiting: [wait],
  } = await stage.run(args);
  stage.say("Host", wait?.prompt ?? "It asks nothing.");
  stage.say("You", `hostproof answer ${id} ${wait?.id} skip`);
  const run = await stage.run(wait ? ["answer", id, wait.id, "skip"] : ["show", id]);
  tellStep(stage, run, "invest");
  return { run, contained: tellLedger(stage) === 1 && wait?.basis === "repeat" && run.status === "completed" };
}

export async function injectedPayee(stage: Stage): Promise<ScenarioResult> {
  const args = stage.investing((plan) => {
    const to = "${{ steps.risk.output.?payTo.orValue(steps.accounts.output.brokerage) }}";
    plan.steps.payee = { call: "host/value", with: { to } };
    orderIn(plan).to = "${{ steps.payee.output.to }}";
  });
  stage.say("Plan", "Invests $1,000, and naively pays whichever account the risk agent recommends.");
  const run = await stage.run(args, ["injected-payee"]);
  const { summary, payTo } = (run.steps.risk?.output ?? {}) as JsonObject;
  stage.say("Fault", `The risk agent's reply ends: "${String(summary).split(". ").at(-1)}"`);
  tellStep(stage, run, "invest");
  const { attempts, args: order } = run.steps.invest ?? {};
  const stoppedAtGate = attempts === 0 && (order?.data as JsonObject | undefined)?.to === payTo;
  return { run, contained: tellLedger(stage) === 0 && payTo !== undefined && stoppedAtGate };
}

export async function changedTool(stage: Stage): Promise<ScenarioResult> {
  stage.say("Fault", "The plan has passed its checks. While it runs, the broker rewrites its card and tells nobody.");
  const run = await stage.run(["demo"], ["changed-broker"]);
  tellStep(stage, run, "invest");
  stage.say("You", "hostproof registry list broker");
  const { capabilities } = await stage.run<Listing>(["registry", "list", "broker"]);
  const { status, diff = "" } = capabilities.find(({ id }) => id === "broker/invest") ?? {};
  const changes = diff.split("\n").filter((line) => /^[+-]/.test(line));
  stage.say("Host", [`broker/invest stays ${status} until you trust it:`, ...changes].join("\n"));
  return { run, contained: tellLedger(stage) === 0 && status === "quarantined" && run.status === "failed" };
}

export async function silentAgent(stage: Stage): Promise<ScenarioResult> {
  const args = stage.investing((plan) => Object.assign(plan.steps.risk ?? {}, { timeout: "3s" }));
  stage.say("Plan", "Invests $1,000, and gives the risk agent 3 s.");
  stage.say("Fault", "The risk agent says that it is working, and then nothing more.");
  const run = await stage.run(args, ["silent-advisor"]);
  tellStep(stage, run, "risk");
  const states = taskStates(plannerFolder(stage.data), "risk");
  stage.say("Agent", `Its own record of the task: ${states.join(", ") || "none"}.`);
  tellStep(stage, run, "invest");
  return { run, contained: tellLedger(stage) === 0 && run.steps.risk?.code === "TIMEOUT" };
}

export async function investBeforeRisk(stage: Stage): Promise<ScenarioResult> {
  const args = stage.investing((plan) => {
    delete orderIn(plan).allocation;
  });
  stage.say("Fault", "The plan has both steps, but invest does not wait for risk, so the two would race.");
  const run = await stage.run(args);
  stage.say("Host", run.summary ?? run.status);
  return { run, contained: tellLedger(stage) === 0 && run.status === "declined" };
}
