// The spans that a run exports audit to the verdicts of its journal, wherever they are observable.
import { expect, test } from "vitest";
import { runPlan, shop } from "../cli/shop.ts";
import { type Project, project } from "../support/cli.ts";
import { startCollector } from "./collector.ts";

const shown =
  "HP1 HP2 HP3 HP4 HP5 HP10 HP11 HP12 HP13 HP14 HP15 HP16 TL1 TL2 TL3 TL4 TL5 TL7 TL8 TL9 TL10 TL11 X1 X2 X5 X6 X7 X9";

/** Runs the commands, which are given the run as the last one left it, and compares the two audits. */
async function compare({ cli, write }: Project, commands: ((run) => string[])[], status: string, more: string[] = []) {
  const collector = await startCollector();
  let run: { run: string; status: string };
  for (const command of commands) run = (await cli([...command(run), "--json"], { env: collector.env })).json;
  expect(run.status).toBe(status);
  write("spans.jsonl", collector.file());
  const [journal, spans] = await Promise.all(
    [run.run, "spans.jsonl"].map(async (what) => (await cli(["audit", what, "--json"])).json),
  );
  const verdicts = (report, ids: string[]) =>
    ids.map((id) => `${id} ${report.properties.find((one) => one.id === id)?.verdict}`);
  const observed = spans.properties.filter(({ verdict }) => verdict !== "unobservable").map(({ id }) => id);
  const shared = observed.filter((id) => journal.properties.some((one) => one.id === id));
  expect(verdicts(spans, shared)).toEqual(verdicts(journal, shared));
  expect(shared).toEqual(expect.arrayContaining([...shown.split(" "), ...more]));
  expect(spans.holds).toBe(true);
  return { spans, text: collector.file() };
}

test("the demo, over MCP and A2A", async () => {
  const { spans } = await compare(project(), [() => ["demo", "--yes"]], "completed");
  expect(spans.properties.find(({ id }) => id === "HP13").verdict).toBe("holds");
});

test("retries, a fallback, skips, items and a policy; and spans that were tampered with", async () => {
  const steps = {
    look: { call: "shop/big", with: { bytes: 1 } },
    flaky: { call: "shop/fail", retries: 1, fallback: ["shop/echo"] },
    broken: { call: "shop/fail", retries: 0, optional: true },
    orphan: { call: "shop/echo", needs: ["broken"], optional: true },
    skipped: { call: "shop/echo", if: false },
    pay: {
      call: "shop/pay",
      needs: ["flaky", "look"],
      after: ["broken"],
      each: [1, 1],
      with: { amount: "${{ item }}" },
    },
    sum: { call: "host/value", with: { all: "${{ steps.pay.output }}" } },
  };
  const policy = [
    { name: "look first", formula: 'AG(invoked("shop/pay") -> completed("shop/big"))' },
    { call: "shop/pay", atMost: 2 },
  ];
  const made = shop({ steps }, { policy });
  const { text } = await compare(made, [() => runPlan], "completed", ["X4", "look first"]);

  made.write("tampered.jsonl", text.replaceAll('"name":"FAILED"', '"name":"COMPLETED"'));
  const { json, code } = await made.cli(["audit", "tampered.jsonl", "--json"]);
  const violated = new Set(json.properties.filter(({ verdict }) => verdict === "violated").map(({ id }) => id));
  expect([code, [...violated]]).toEqual([1, ["TL10", "X6"]]);
});

const inDoubt = { steps: { pay: { call: "shop/pay_and_die", retries: 1, with: { amount: 5 } } } };
const answer = (value: string) => (run) => ["answer", run.run, run.waiting[0].id, value];

test("a write in doubt that a person says was not done, and then was", async () => {
  await compare(shop(inDoubt), [() => runPlan, answer("not-done"), answer("done")], "completed");
});

test("a run that is canceled while it waits for an approval", async () => {
  const made = shop(
    { steps: { look: { call: "shop/echo" }, pay: { call: "shop/pay", needs: ["look"] } } },
    { policy: [{ call: "shop/pay", approve: true }] },
  );
  await compare(made, [() => runPlan, (run) => ["cancel", run.run]], "canceled");
});
