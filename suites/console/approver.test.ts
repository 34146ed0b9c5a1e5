// The approver's day: what is clicked is what was read, and the record says what happened.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { office, officeProject, type Serving, serve, step, tokens } from "../../test/server/serving.ts";
import { until } from "../../test/support/cli.ts";
import { narrow } from "./browser.ts";
import { button, excuseFailedRequests, go, hasStatus, looksRight, openEntry, sees, signIn, visit } from "./support.ts";

const twoApprovers = () =>
  officeProject({
    policy: [{ name: "payments", call: "desk/pay", approve: { if: "args.amount > 10", by: ["ann", "local"] } }],
  });

async function asks({ bob }: Serving, ...amounts: number[]): Promise<string> {
  const each = amounts.map((amount, at) => ({ amount, to: `Supplier ${at + 1}` }));
  const plan = { description: "Pay the suppliers", steps: { pay: { call: "desk/pay", each, with: "${{ item }}" } } };
  const run = await bob.start({ plan });
  await bob.reaches(run, "waiting");
  return run;
}

test("a wait that ends stays under the pointer, in the Inbox and on its run's page, and says how it ended", async () => {
  const where = twoApprovers();
  const server = await serve(where);
  const run = await asks(server, 20, 9000);
  const [ann, local] = [await signIn(server, "ann", "inbox"), await signIn(server, "local", `runs/${run}`)];
  await openEntry(ann, "amount 20 ");
  const pointed = [];
  for (const page of [ann, local]) {
    const approve = button(page, "Approve").first();
    await approve.click({ trial: true });
    const { x, y } = await approve.boundingBox();
    const next = page.locator(page === ann ? ".entry" : "article").nth(1);
    pointed.push({ page, x: x + 5, y: y + 5, next, place: await next.boundingBox() });
  }

  await server.local.post(`/api/runs/${run}/answers`, { wait: "w1", value: "no", reason: "Paid in cash" });
  await asks(server, 5000);
  await sees(ann, "amount 5000");
  for (const { page, x, y, next, place } of pointed) {
    await sees(page, "Refused by local");
    expect(await next.boundingBox()).toEqual(place);
    await page.mouse.click(x, y);
    await sees(page, "Paid in cash");
  }
  await looksRight(ann, "inbox-ended");
  await looksRight(local, "run-ended-wait");
  expect((await server.bob.get(`/api/runs/${run}`)).body.answers).toHaveLength(1);
  expect(where.paid()).toEqual([]);
});

test("a refusal that comes second says who approved and when, and that stays", async () => {
  const where = twoApprovers();
  const server = await serve(where);
  const run = await asks(server, 700);
  const ann = await signIn(server, "ann", `inbox/${run}/w1`);
  await ann.route("**/answers", async (route) => {
    await server.local.post(`/api/runs/${run}/answers`, { wait: "w1", value: "yes" });
    await server.bob.reaches(run, "completed");
    await route.continue();
  });
  await button(ann, "Refuse").click();
  const card = ann.getByRole("article");
  await card.getByText("Your answer came too late, and changed nothing.").waitFor();
  await card.getByText("done", { exact: true }).waitFor();
  await looksRight(ann, "inbox-late");
  excuseFailedRequests();
  await ann.reload();
  await card.getByText(/Approved by local on \d+ \w+ \d{4}/).waitFor();
  expect(where.paid()).toEqual([700]);
});

test("the Inbox filters, sorts and sums, a selection takes one confirmation, and both sides export the record", async () => {
  const where = twoApprovers();
  const server = await serve(where);
  const run = await asks(server, 100.1, 9000, 200.2, 40);
  await server.ann.start(step("desk/pay", { amount: 77, to: "Initech" }));
  const ann = await signIn(server, "ann", "inbox");
  await sees(ann, "9,417.30");
  await ann.getByLabel("Requester").selectOption("bob");
  await ann.getByLabel("Order").selectOption("amount");
  await ann.reload();
  await sees(ann, "9,340.30");
  expect(await ann.locator(".entry .amount").allInnerTexts()).toEqual(["9,000", "200.20", "100.10", "40"]);

  for (const amount of ["100.1", "200.2", "40 "]) await ann.getByLabel(`amount ${amount}`).check();
  await looksRight(ann, "inbox-selected");
  await button(ann, "Approve selected").click();
  const dialog = ann.getByRole("dialog");
  await dialog.getByText("340.30", { exact: true }).waitFor();
  expect(await dialog.getByRole("listitem").count()).toBe(3);
  await looksRight(ann, "inbox-confirm");
  await server.local.post(`/api/runs/${run}/answers`, { wait: "w4", value: "no" });
  await button(ann, "Approve 3 calls").click();
  await dialog.getByText("1 of your 3 answers changed nothing").waitFor();
  await button(ann, "Close").click();

  await ann.getByLabel("Select all").check();
  await button(ann, "Refuse selected").click();
  await dialog.getByLabel("Reason").fill("=1+1 is no invoice");
  await button(ann, "Refuse 1 call").click();
  await server.bob.reaches(run, "failed");
  expect(where.paid().sort()).toEqual([100.1, 200.2]);

  const bob = await signIn(server, "bob", "answers");
  await button(bob, "Given to you").click();
  await go(ann, "Answers");
  for (const [page, count] of [
    [ann, 3],
    [bob, 4],
  ] as const) {
    await sees(page, "=1+1 is no invoice");
    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Export CSV").click()]);
    const lines = readFileSync(await download.path(), "utf8")
      .trim()
      .split("\r\n");
    expect([lines.length - 1, lines[1]]).toEqual([
      count,
      expect.stringContaining(`"ann","no","'=1+1 is no invoice","not-sent","bob","desk/pay",9000`),
    ]);
  }
  await looksRight(bob, "answers");
});

test("a link opens one approval on a phone, through sign-in, and only for whom it is meant", async () => {
  const where = officeProject();
  const server = await serve(where);
  await asks(server, 999);
  const run = await server.bob.start({ request: "pay 1200" });
  await server.bob.reaches(run, "waiting");
  const page = await visit(`${server.url}/#/inbox/${run}/w1`, { viewport: narrow, hasTouch: true });
  for (const user of ["cy", "ann"] as const) {
    await page.getByLabel("Token").fill(tokens[user]);
    await button(page, "Sign in").tap();
    if (user === "ann") break;
    await sees(page, "There is no such wait for you");
    await button(page, "Sign out").tap();
  }
  const card = page.getByRole("article");
  await card.getByRole("heading", { name: "Look up the rates, pay an amount and note it" }).waitFor();
  await card.getByText("from bob's request").waitFor();
  expect(await card.innerText()).not.toContain("args.");
  await button(page, "Approve").tap();
  await card.getByText("done", { exact: true }).waitFor();
  expect(where.paid()).toEqual([1200]);
});

test("each tab acts as the user that it shows", async () => {
  const server = await serve(twoApprovers());
  const run = await asks(server, 50);
  const first = await visit(`${server.url}/#/inbox/${run}/w1`);
  await first.getByLabel("Token").fill(tokens.ann);
  await first.getByLabel("Stay signed in").check();
  await button(first, "Sign in").click();
  await button(first, "Approve").waitFor();

  const second = await first.context().newPage();
  await second.goto(`${server.url}/#token=${tokens.bob}`);
  await button(second, "Sign out").click();
  await second.getByLabel("Token").fill(tokens.local);
  await second.getByLabel("Stay signed in").check();
  await button(second, "Sign in").click();
  await second.locator(".account").getByText("local").waitFor();

  await first.bringToFront();
  await button(first, "Approve").click();
  expect((await server.bob.reaches(run, "completed")).answers).toMatchObject([{ by: "ann" }]);
  await first.reload();
  await first.locator(".account").getByText("ann").waitFor();
});

test("each answer to a doubt says what follows, and the card says when the call was sent", async () => {
  const where = officeProject();
  const server = await serve(where);
  const run = await server.bob.start({
    plan: { steps: { pay: { call: "desk/pay_and_die", retries: 1, with: { amount: 5 } } } },
  });
  const page = await signIn(server, "bob", `runs/${run}`);
  const notDone = (description: string) => page.getByRole("button", { name: "It did not happen", description });
  await sees(page, /It was sent on \d+ \w+ \d{4}/);
  await looksRight(page, "doubt");
  await notDone("The call is sent again.").click();
  await notDone("The step fails. Nothing is sent again.").click();
  await hasStatus(page, "failed");
  expect(where.paid()).toEqual([5, 5]);
});

test("500 approvals are summed and approved together, and only a screenful of them is drawn", async () => {
  const where = officeProject({ policy: office.policy });
  const server = await serve(where);
  const run = await asks(server, ...Array.from({ length: 500 }, (_, at) => 101 + at));
  const ann = await signIn(server, "ann", "inbox");
  await sees(ann, "175,250");
  expect(await ann.locator(".entry").count()).toBe(100);
  await ann.getByLabel("Select all").check();
  await button(ann, "Approve selected").click();
  await button(ann, "Approve 500 calls").click();
  await server.bob.reaches(run, "completed");
  await until(async () => (await ann.locator(".entry").getByText("done", { exact: true }).count()) === 100);
  expect(new Set(where.paid()).size).toBe(500);
});
