import { expect, test } from "vitest";
import { runPlan, shop } from "./shop.ts";

const pay = (amount: number | string, needs: string[] = []) => ({ call: "shop/pay", with: { amount }, needs });

test("--all answers the approvals that were shown, and none that is opened later or is another's", async () => {
  const steps = {
    a: pay(1),
    b: pay(2, ["a"]),
    late: pay("${{ steps.b.state == 'COMPLETED' ? 3 : 0 }}"),
    big: pay(900),
  };
  const here = shop(
    { steps },
    {
      users: { ann: { token: "token-of-ann-0123456789", scopes: ["*"] } },
      policy: [
        { call: "shop/pay", approve: { if: "args.amount < 100" } },
        { call: "shop/pay", approve: { if: "args.amount >= 100", by: ["ann"] } },
      ],
    },
  );
  const first = await here.cli([...runPlan, "--json"]);
  const [command = ""] = /node .* --all yes.*/.exec(first.stderr) ?? [];
  const answered = await here.shell(`${command} --json`);
  expect(answered.stderr).toMatch(/Answering yes to:\nApproval for a .*Approval for b /s);
  expect(answered.json.waiting.map(({ step }) => step)).toEqual(["big", "late"]);
  expect((await here.shell(command)).stderr).toContain("no open approval that --all can answer");
  const refused = await here.cli(["answer", first.json.run, "--all", "no", "--json"]);
  expect(refused.json.waiting.map(({ step }) => step)).toEqual(["big"]);
  expect(here.logged("paid")).toHaveLength(2);
});

test.each([[["--all", "maybe"]], [["w1", "--all", "yes"]], [[]]])("answer RUN %j is a misuse", async (words) => {
  expect((await shop({ steps: { a: pay(1) } }).cli(["answer", "abcd", ...words])).code).toBe(2);
});
