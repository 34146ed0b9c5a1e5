// The fixture `job-v3`, and how its job must end on this release. The fixtures' README describes it.
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { createHost } from "../../src/index.ts";
import { fixtureFile, type Site } from "./unfinished.ts";

export const jobFile = (name: string): string => fixtureFile(2, `../job-v3/${name}`);

export async function expectJobToFinish(site: Site): Promise<void> {
  const host = await createHost({ config: join(site.dir, "hostproof.yaml") });
  onTestFinished(() => host.close());
  const [job, failed] = await Promise.all((await host.runs()).map(({ run }) => host.show(run)));
  expect([job.waiting, failed.status]).toMatchObject([[{ kind: "approval", args: { amount: 300 } }], "failed"]);

  const again = await host.run({ plan: failed.plan });
  expect(again.waiting).toMatchObject([{ basis: "repeat", earlier: { run: failed.run } }]);

  const ended = await host.answer(job.run, job.waiting[0].id, "yes");
  expect([ended.status, ended.output]).toEqual(["completed", [{ amount: 1 }, { amount: 300 }, { amount: 2 }]]);
  expect(site.heard.map(({ tool, amount }) => `${tool} ${amount}`)).toEqual(["pay 300", "transfer 300"]);
  for (const { run, head } of [ended, failed]) {
    const { code, json } = await site.cli(["audit", run, "--head", head, "--json"]);
    expect([code, json.finished, json.problems]).toEqual([0, true, []]);
  }
}
