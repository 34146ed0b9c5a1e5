import { expect, test } from "vitest";
import { runPlan, shop } from "../../test/cli/shop.ts";
import { isAlive, project } from "../../test/support/cli.ts";
import { payments } from "../../test/support/demo.ts";
import { terminal } from "./tmux.ts";

const buy = { steps: { buy: { call: "shop/pay", with: { amount: 5 } } } };
const approved = { policy: [{ call: "shop/pay", approve: true }] };

test("the demo asks for an amount until it is one, and leaves one graph on screen", async () => {
  const here = project();
  const { sees, press, text } = terminal(here, ["demo", "invest"]);
  await sees(/Your answer/);
  press("lots", "Enter");
  await sees(/▲/);
  press("C-u", "$80.50", "Enter");
  const screen = await sees(/exit 0/);
  expect(screen.match(/●─┴─╯ . risk/g)).toEqual(["●─┴─╯ ✓ risk"]);
  expect(text({ colors: true })).toContain("\u001b[32m");
  expect(payments(here.dir)).toMatchObject([{ cents: 8050 }]);
});

test.each([
  ["yes", ["Up", "Up", "Enter"], 0, 1],
  ["no", ["Up", "Enter"], 1, 0],
  ["a stray Enter", ["Enter"], 3, 0],
  ["Esc", ["Escape"], 3, 0],
  ["Ctrl-D", ["C-d"], 3, 0],
  ["Ctrl-C", ["C-c"], 1, 0],
])("an approval answered with %s", async (_, keys, code, paid) => {
  const here = shop(buy, approved);
  const { sees, press } = terminal(here, runPlan);
  expect(await sees(/Approve\?/)).toMatch(/amount +5 +← from you/);
  press(...keys);
  expect(await sees(/exit \d/)).toContain(`exit ${code}`);
  expect(here.logged("paid")).toHaveLength(paid);
  expect(here.logged("pid").map(Number).filter(isAlive)).toEqual([]);
});

test.each([
  ["yes to all", [["Up", "Up", "Up", "Enter"]], 0, 2],
  ["no to all", [["Up", "Up", "Enter"]], 1, 0],
  ["a stray Enter", [["Enter"]], 3, 0],
  ["one by one", [["Up", "Enter"], ["Up", "Up", "Enter"], ["Enter"]], 3, 1],
])("approvals of steps that run in turn share a prompt, answered with %s", async (_, turns, code, paid) => {
  const here = shop(
    { steps: { ...buy.steps, tip: { call: "shop/pay", with: { amount: 1 }, needs: ["buy"] } } },
    approved,
  );
  const { sees, press } = terminal(here, runPlan, { rows: 60 });
  expect(await sees(/Approve these 2 calls\?/)).toMatch(/amount +5 .*amount +1 /s);
  for (const [turn, keys] of turns.entries()) {
    await sees(new RegExp(`(Approve\\?.*){${turn}}`, "s"));
    press(...keys);
  }
  expect(await sees(/exit \d/)).toContain(`exit ${code}`);
  expect(here.logged("paid")).toHaveLength(paid);
});

test("keys pressed before an approval shows do not answer it", async () => {
  const here = shop(buy, approved);
  const { sees, press } = terminal(here, runPlan);
  press("Up", "Up", "Enter");
  await sees(/Approve\?/);
  press("Escape");
  await sees(/exit 3/);
  expect(here.logged("paid")).toEqual([]);
});

test("an approval that is someone else's is not asked for", async () => {
  const policy = [{ call: "shop/pay", approve: { by: ["ann"] } }];
  const here = shop(buy, { users: { ann: { scopes: ["shop/*"] } }, policy });
  const screen = await terminal(here, runPlan, { columns: 250 }).sees(/exit 3/);
  expect(screen).toContain("yes --user ann");
  expect(screen).not.toContain("Approve?");
});

test("a form is asked field by field", async () => {
  const properties = {
    size: { type: "integer" },
    color: { type: "string", enum: ["red", "blue"] },
    note: { type: "string" },
  };
  const schema = { type: "object", properties, required: ["size", "color"] };
  const here = shop({ steps: { form: { call: "shop/ask", with: { schema } } } });
  const { sees, press } = terminal(here, runPlan);
  await sees(/Answer this form/);
  press("Enter");
  await sees(/◆ +size/);
  press("9", "Enter");
  await sees(/◆ +color/);
  press("Down", "Enter");
  await sees(/◆ +note \(optional\)/);
  press("Enter");
  await sees(/exit 0/);
  expect((await here.cli(["runs", "--json"])).json.runs[0].steps.form.output).toEqual({ size: 9, color: "blue" });
});

test("a form can be declined", async () => {
  const here = shop({ steps: { form: { call: "shop/ask" } } });
  const { sees, press } = terminal(here, runPlan);
  await sees(/Answer this form/);
  press("Down", "Enter");
  expect(await sees(/exit \d/)).toMatch(/no answer.*exit 0/s);
});

test("a password is not echoed, and an approval shows every digit that was typed", async () => {
  const ask = (schema: object, needs: string[] = []) => ({
    call: "host/ask",
    needs,
    with: { prompt: "Well?", schema },
  });
  const pay = { call: "shop/pay", with: { id: "${{ steps.id.output }}", pin: "${{ steps.pin.output }}" } };
  const steps = { pin: ask({ type: "string", format: "password" }), id: ask({ type: "integer" }, ["pin"]), pay };
  const { sees, press } = terminal(shop({ steps }, approved), runPlan);
  await sees(/◆ +Your answer/);
  press("plum-kettle-41", "Enter");
  await sees(/Question for id.*◆ +Your answer/s);
  press("12345678901234567891", "Enter");
  const screen = await sees(/Approve\?/);
  expect(screen).toMatch(/id +12345678901234567891 +←/);
  expect(screen).not.toContain("kettle");
});

test("1,000 steps fit a small window without colour, and Ctrl-C cancels them", async () => {
  const steps = Array.from({ length: 1000 }, (_, at) => [
    `s${at}`,
    { call: at === 500 ? "shop/slow" : "host/value", needs: at > 0 ? [`s${at - 1}`] : [] },
  ]);
  const here = shop({ steps: Object.fromEntries(steps) }, { limits: { cancelTimeout: "300ms" } });
  const { sees, press, text } = terminal(here, runPlan, { columns: 44, rows: 10, env: "NO_COLOR=1" });
  const screen = await sees(/s500 .*%.*500 of 1,000 steps/s);
  expect(screen.trimEnd().split("\n").length).toBeLessThan(10);
  expect(text({ colors: true })).not.toContain("\u001b[");
  press("C-c");
  await sees(/canceled.*exit 1/s);
});

test("chat goes on after a canceled request, and Ctrl-D leaves", async () => {
  const here = shop({}, { playbooks: ["playbooks"], limits: { cancelTimeout: "300ms" } });
  here.write("playbooks/count.yaml", { phrases: ["count"], steps: { count: { call: "shop/slow" } } });
  here.write("playbooks/buy.yaml", { phrases: ["buy"], ...buy });
  const { sees, press } = terminal(here, ["chat"]);
  await sees(/›/);
  press("count", "Enter");
  await sees(/Counting stock/);
  press("C-c");
  await sees(/: canceled.*›/s);
  press("buy", "Enter");
  await sees(/: completed.*›/s);
  press("C-d");
  await sees(/exit 1/);
  expect(here.logged("paid")).toHaveLength(1);
});
