// Real kill -9s at random moments of a job with pages, a body, a sub-plan, a poll, a sleep and an event.
import { expect, onTestFinished, test } from "vitest";
import { Random } from "../../test/simulator/random.ts";
import { type Project, project } from "../../test/support/cli.ts";
import { startBank } from "../cluster/bank.ts";
import { accountsOf, job, payAndCheck } from "../cluster/job.ts";

const kills = Math.ceil(Number(process.env.KILLS ?? 200) / 5);

/** Kills a command once it has told of this many things. */
async function killed(folder: Project, args: string[], lines: number): Promise<boolean> {
  const { child, done } = folder.start(args);
  let said = "";
  child.stderr?.on("data", (text) => {
    said += text;
    if (said.split("\n").length > lines) child.kill("SIGKILL");
  });
  await done;
  return child.signalCode === "SIGKILL";
}

test(`a job that is killed ${kills} times pays each account once, and takes its event`, async () => {
  const random = new Random(Number(process.env.SEED ?? 1));
  const bank = await startBank();
  onTestFinished(() => bank.stop());
  const config = { mcpServers: { bank: { url: bank.url } }, playbooks: ["payAndCheck.yaml"] };
  for (let count = 0, round = 0; count < kills; round++) {
    const to = `job${round}`;
    const plan = job(to);
    // A payment that a person says was not made is sent again, and a read may be cut short at every try.
    const steps = Object.entries(payAndCheck.steps).map(([id, step]) => [
      id,
      id === "pause" ? step : { ...step, retries: 20 },
    ]);
    const folder = project({
      "hostproof.yaml": config,
      // A payment that a person says was made has a null output.
      "payAndCheck.yaml": { ...payAndCheck, steps: Object.fromEntries(steps), output: "${{ inputs.to }}" },
      "job.yaml": { ...plan, steps: { ...plan.steps, list: { ...plan.steps.list, retries: 20 } } },
    });
    if (round % 2 === 0) await folder.cli(["signal", "signed", to, "7"]);
    let args = ["run", "--plan", "job.yaml"];
    for (;;) {
      count += Number(await killed(folder, args, random.between(2, 20)));
      const [{ run, status, waiting, output }] = (await folder.cli(["runs", "--json"])).json.runs;
      if (status !== "running" && status !== "waiting") {
        expect([status, output]).toEqual(["completed", [accountsOf(to), 7]]);
        expect((await folder.cli(["audit", run])).code).toBe(0);
        break;
      }
      const doubt = waiting.find(({ kind }) => kind === "outcome");
      if (doubt) args = ["answer", run, doubt.id, bank.paid(doubt.args.to).length > 0 ? "done" : "not-done"];
      else if (round % 2 === 1 && waiting[0]?.kind === "event") args = ["signal", "signed", to, "7", "--id", "only"];
      else args = ["resume", run];
      // A signal that was killed has stored its event, which the next resume reads.
      if (args[0] === "signal") count += Number(await killed(folder, args, 2));
      if (args[0] === "signal") args = ["resume", run];
    }
    expect(accountsOf(to).map(bank.paid)).toEqual([[1], [1], [1]]);
  }
}, 1_200_000);
