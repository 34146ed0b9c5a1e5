// The runs of a fixture `unfinished-vN`, and how each must end on this release. The fixtures' README lists them.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, vi } from "vitest";
import { createHost, type Run } from "../../src/index.ts";
import { systemClock } from "../../src/orchestrator/clock.ts";
import { project, until } from "../support/cli.ts";
import { startPeers } from "./peers.ts";

export const versions = [1, 2];

/** Ten minutes after the fixtures were begun: their leases have run out, and their waits and their day have not. */
const fixtureTime = Date.UTC(2026, 0, 15, 12, 10);

export const fixtureFile = (version: number, name: string): string =>
  fileURLToPath(new URL(`../fixtures/formats/unfinished-v${version}/${name}`, import.meta.url));

/** A folder with the fixture's config and lock, on the fixture's day. `env` gives that day to another process. */
export async function upgradedSite(version: number, more: object = {}) {
  const peers = await startPeers();
  const behindMs = Date.now() - fixtureTime;
  const clock = vi.spyOn(systemClock, "now").mockImplementation(() => Date.now() - behindMs);
  onTestFinished(async () => {
    clock.mockRestore();
    await peers.stop();
  });
  const read = (name: string): string => readFileSync(fixtureFile(version, name), "utf8");
  const folder = project({ "hostproof.yaml": { ...peers.config, ...more }, "hostproof.lock": read("hostproof.lock") });
  const preload = JSON.stringify(fileURLToPath(new URL("clock.cjs", import.meta.url)));
  const env = { NODE_OPTIONS: `--require ${preload}`, CLOCK_BEHIND_MS: `${behindMs}` };
  return { ...folder, heard: peers.heard, env, made: JSON.parse(read("runs.json")) };
}

export type Site = Awaited<ReturnType<typeof upgradedSite>>;

/** With `byThemselves`, workers take up what was cut short. `key` is what the keyed write was first sent with. */
export async function expectAllToFinish(site: Site, { runs, key }, { byThemselves = false } = {}): Promise<void> {
  const host = await createHost({ config: join(site.dir, "hostproof.yaml") });
  onTestFinished(() => host.close());
  const settled = (name: string): Promise<Run> =>
    byThemselves
      ? until(() => host.show(runs[name]).then((run) => (run.status === "running" ? undefined : run)))
      : host.resume(runs[name]);
  const ended: Record<string, Run> = {};
  const answer = async (name: string, kind: string, value: unknown): Promise<void> => {
    const { waiting } = await settled(name);
    expect(waiting, name).toMatchObject([{ kind }]);
    ended[name] = await host.answer(runs[name], waiting[0].id, value as string);
  };
  const draw = (amount: number) =>
    host.run({ plan: { steps: { pay: { call: "bank/draw", with: { to: "new", amount } } } } });

  // 30.1 was drawn, and 20.2 was in flight.
  expect((await draw(49.71)).steps.pay.code).toBe("POLICY_TOTAL");
  await answer("approval", "approval", "yes");
  await answer("question", "question", 8);
  await answer("peerQuestion", "question", "Main Street");
  await answer("each", "approval", "yes");
  await answer("doubt", "outcome", "done");
  await answer("plain", "outcome", "done");
  await answer("dayTotal", "outcome", "done");
  for (const name of ["finished", "keyed", "task", "runTotal", "unread", "large"]) ended[name] = await settled(name);
  expect((await draw(49.7)).status).toBe("completed");

  for (const name of Object.keys(runs)) expect([name, ended[name].status]).toEqual([name, "completed"]);
  expect(ended.task.output).toEqual({ shipped: "task" });
  expect(ended.each.output).toEqual([{ amount: 1 }, { amount: 300 }, { amount: 2 }]);
  expect(ended.runTotal.steps.over.code).toBe("POLICY_TOTAL");
  const writes = site.heard.filter(({ tool }) => tool !== "look");
  expect(writes.map(({ tool, to, amount = "" }) => `${to} ${tool} ${amount}`.trim()).sort()).toEqual([
    "approval pay 200",
    "doubt pay 6",
    "each pay 300",
    "keyed transfer 7",
    "large transfer 20000",
    "new draw 49.7",
    "peerQuestion reply",
    "plain pay 3",
    "question pay 8",
    "runTotal spend 40",
    "unread pay 400",
  ]);
  expect(writes.find(({ to }) => to === "keyed")?.key).toBe(key);
  for (const [name, { run, head }] of Object.entries(ended)) {
    const { code, json } = await site.cli(["audit", run, "--head", head, "--json"]);
    expect([name, code, json.finished, json.problems]).toEqual([name, 0, true, []]);
  }
}
