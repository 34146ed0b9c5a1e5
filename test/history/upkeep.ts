// What pruning, erasing and counting tokens must do on every store.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { settingsFrom } from "../../src/config/load.ts";
import { hostOn } from "../../src/host/host.ts";
import { servicesOf } from "../../src/host/parts.ts";
import { keepPruning } from "../../src/host/retention.ts";
import { openRegistry } from "../../src/host/wire.ts";
import { Refused } from "../../src/index.ts";
import { exportLines, importChain } from "../../src/journal/export.ts";
import { loadChain } from "../../src/orchestrator/reading.ts";
import type { Store } from "../../src/store/store.ts";
import { auditChain } from "../../src/verify/audit.ts";
import { stubModel } from "../core/stub-model.ts";
import { noted } from "../orchestrator/bench.ts";
import { project, until } from "../support/cli.ts";

export interface Site {
  store: Store;
  /** Whether the store's own files hold this text. */
  onDisk(text: string): Promise<boolean>;
  /** The tables that have rows. */
  filled(): Promise<string[]>;
}

const ref = (expression: string): string => `\${{ ${expression} }}`;

/** Neither store can compress it. */
const noise = (length: number): string =>
  Buffer.from(crypto.getRandomValues(new Uint8Array(length))).toString("base64");

export function upkeepContract(openSite: (dir: string) => Promise<Site>): void {
  async function open(options = {}) {
    const { dir } = project();
    const site = await openSite(dir);
    const { calls, functions } = noted({
      "s/pay": ["write", (args) => ({ paid: args })],
      "s/echo": ["read", ({ text }) => text],
      "s/scan": ["read", ({ text }) => Buffer.from(text)],
      "s/lose": ["write", () => Promise.reject(new Error("The link broke."))],
      "s/fail": ["read", ({ text }) => Promise.reject(new Refused(`No ${text}.`))],
    });
    const settings = await settingsFrom({ root: dir, functions, ...options });
    const host = hostOn(settings, servicesOf(settings, site.store, openRegistry(settings)));
    onTestFinished(() => host.close());
    const run = (steps: object, more = {}) => host.run({ plan: { steps }, ...more });
    const prune = () => sleep(5).then(() => host.prune(0));
    return { ...site, host, calls, run, prune };
  }

  const policy = [{ call: "s/pay", once: { invoice: "args.id" } }];
  const pay = (id: number, more = {}) => ({ call: "s/pay", with: { id, ...more } });

  test("pruning leaves nothing but keys, and those still hold", async () => {
    const { host, run, calls, prune, filled } = await open({ policy: [...policy, { call: "s/scan", approve: true }] });
    const steps = {
      pay: pay(1),
      large: { call: "s/echo", with: { text: noise(9000) } },
      file: { call: "s/scan", with: { text: "a" } },
    };
    const asked = { idempotencyKey: "k", onWait: async () => "yes" };
    await run(steps, asked);
    await run({ pay: pay(1) });
    expect([await host.prune(60_000), await sleep(5).then(() => host.prune(0, { dryRun: true }))]).toEqual([0, 2]);
    expect([await prune(), await filled()]).toEqual([2, ["effects", "pruned_keys"]]);
    await expect(run(steps, asked)).rejects.toThrow(/has been pruned/);
    expect((await run({ pay: pay(1) })).steps.pay).toMatchObject({ effect: "done", attempts: 0, output: null });
    expect((await run({ pay: pay(1, { to: "eve" }) })).steps.pay.code).toBe("POLICY_ONCE");
    expect(calls.filter((call) => call.startsWith("pay"))).toEqual(["pay 1"]);
  });

  test("it keeps what is unfinished or unknown, what those rest on, and today's totals", async () => {
    const rules = [
      { call: "s/scan", approve: true },
      { call: "s/pay", total: { of: "args.id", atMost: 10, per: "day" } },
    ];
    const { host, run, prune } = await open({ policy: rules });
    const large = { call: "s/echo", with: { text: noise(9000) } };
    const scan = { call: "s/scan", needs: ["large"], with: { text: "a" } };
    await run({ large, pay: pay(9) });
    const inDialogue = await run({ large }, { session: "s" });
    const waiting = await run({ large, scan }, { session: "s" });
    const unknown = await run({ lose: { call: "s/lose" } }, { onWait: async () => "unknown" });
    const refused = await run({ large, pay: pay(1), scan }, { onWait: async () => "no" });
    const retry = await host.retry(refused.run);
    expect(await prune()).toBe(1);
    expect((await host.runs()).map(({ run }) => run)).toEqual(
      [retry, refused, unknown, waiting, inDialogue].map(({ run }) => run),
    );
    for (const {
      run,
      waiting: [wait],
    } of [waiting, retry])
      expect((await host.answer(run, wait.id, "yes")).steps.large.output).toBe(large.with.text);
    await host.settle(unknown.run, "lose", "done");
    expect([await prune(), (await run({ pay: pay(2) })).steps.pay.code]).toEqual([5, "POLICY_TOTAL"]);
  });

  test("retention prunes while the process is up", async () => {
    const { host, run } = await open({ retention: "50ms" });
    const pruned = [];
    const stop = keepPruning(host, { pruned: (runs) => pruned.push(runs), failed: (error) => pruned.push(error) });
    await run({ pay: pay(1) });
    await until(() => pruned.length);
    await stop();
    expect([pruned, await host.runs()]).toEqual([[1], []]);
  });

  test("erased data is gone from the disk, the run audits, and its keys hold", async () => {
    const notify = [{ on: ["failed"], call: "s/echo", with: { text: ref("notice.text") } }];
    const { host, store, run, calls, onDisk } = await open({
      policy: [...policy, { call: "s/pay", approve: true }],
      notify,
    });
    const [word, shared] = ["zebulon-quist", noise(9000)];
    const other = await run({ large: { call: "s/echo", with: { text: shared } } });
    const steps = {
      shared: { call: "s/echo", with: { text: shared } },
      large: { call: "s/echo", with: { text: word + noise(9000) } },
      file: { call: "s/scan", with: { text: word } },
      each: { each: [word], label: "item", steps: { pay: pay(1, { to: ref("item") }) }, output: ref("item") },
      fail: { call: "s/fail", needs: ["each"], with: { text: ref("inputs.name") } },
    };
    const asked = {
      plan: { description: word, inputs: { name: { type: "string" } }, steps },
      inputs: { name: word },
      idempotencyKey: "k",
    };
    const waiting = await host.run(asked);
    await expect(host.erase([waiting.run])).rejects.toThrow(/has not ended/);
    const before = await host.answer(waiting.run, waiting.waiting[0].id, "yes", { reason: `for ${word}` });
    host.deliverNotices();
    await until(async () => calls.length === 7 && (await store.outbox.undelivered()).length === 0);
    expect(await onDisk(word)).toBe(true);

    expect(await host.erase([before.run])).toEqual({ runs: [before.run], linked: [], scrubbed: true });
    expect([await onDisk(word), await host.runs({ find: word })]).toEqual([false, []]);
    const after = await host.show(before.run);
    expect(after).toMatchObject({
      erased: true,
      status: "failed",
      head: before.head,
      properties: before.properties,
      answers: [{ by: "local" }],
    });
    expect(after.steps.each).toMatchObject({ state: "COMPLETED", effect: "done" });
    const exported = importChain([...exportLines(await loadChain(store, before.run))].join("\n"), "run.jsonl");
    expect(auditChain(exported, before.head)).toMatchObject({ holds: true, erased: true, problems: [] });
    expect((await host.show(other.run)).output).toBe(shared);
    expect((await host.run(asked)).run).toBe(before.run);
    await expect(host.retry(before.run)).rejects.toThrow(/no longer stored/);
    expect((await run({ pay: pay(1, { to: word }) })).steps.pay).toMatchObject({ adopted: before.run, output: null });
  });

  test("erasing names the retry that holds a copy, and --whole leaves no run", async () => {
    const { host, run, onDisk } = await open();
    const first = await run({ pay: pay(1, { to: "zebulon-quist" }), fail: { call: "s/fail", needs: ["pay"] } });
    const retry = await host.retry(first.run);
    expect((await host.erase([retry.run])).linked).toEqual([first.run]);
    await host.erase([first.run, retry.run], true);
    expect([await host.runs(), await onDisk("zebulon-quist")]).toEqual([[], false]);
  });

  test("tokens are counted by user, model and playbook, and a user's day has a budget", async () => {
    const { model, calls } = await stubModel(["Hello."]);
    const users = { ann: { token: "token-of-ann-0123456789", scopes: ["*"] } };
    const priced = { ...model, price: { input: 1_000_000, output: 2_000_000 } };
    const { store, run, prune } = await open({ model: priced, users, limits: { tokensPerDay: 5000 } });
    const steps = { say: { call: "host/generate", with: { instructions: "Greet." } } };
    const { tokens } = await run(steps, { user: "ann" });
    const [{ input, output, ...rest }] = await store.usage.totals(["user", "model", "playbook"], 0);
    expect([input + output, rest]).toMatchObject([
      tokens,
      { user: "ann", playbook: null, runs: 1, cost: input + 2 * output },
    ]);
    expect(await store.usage.totals(["user"], Date.now() + 1)).toEqual([]);

    await store.usage.add("another", "ann", Date.now(), { model: "m", input: 4999 - tokens, output: 0, cached: 0 });
    await store.usage.add("yesterday's", "local", Date.now() - 86_400_000, {
      model: "m",
      input: 9999,
      output: 0,
      cached: 0,
    });
    await prune();
    expect((await run(steps, { user: "ann" })).problems[0].remedy).toContain("limits.tokensPerDay");
    expect([(await run(steps)).status, calls.length]).toEqual(["completed", 2]);
  });
}
