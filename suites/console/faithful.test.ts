// The page runs what it shows, sends what was typed, and claims no more than the journal does.
import { expect, test } from "vitest";
import { office, officeProject, serve, step, tokens } from "../../test/server/serving.ts";
import { until } from "../../test/support/cli.ts";
import {
  ask,
  button,
  excuseFailedRequests,
  go,
  hasStatus,
  looksRight,
  node,
  sees,
  signIn,
  tab,
  visit,
} from "./support.ts";

const paying = (amount: number) => `steps: { pay: { call: desk/pay, with: { amount: ${amount} } } }`;

test("a check of a plan that has since been edited is dropped, and Back finds the plan as it was left", async () => {
  const where = officeProject({ policy: [] });
  const page = await signIn(await serve(where), "bob", "plans/+");
  const source = page.getByLabel("A plan, in YAML or JSON");
  await page.route(
    "**/verify",
    async (route) => {
      await source.fill(paying(2));
      await route.continue();
    },
    { times: 1 },
  );
  await source.fill(paying(90));
  await Promise.all([page.waitForResponse("**/verify"), button(page, "Check").click()]);
  await looksRight(page, "plan-edited");
  expect(await button(page, "Run").count()).toBe(0);
  await button(page, "Check").click();
  await button(page, "Run").click();
  await hasStatus(page, "completed");
  expect(where.paid()).toEqual([2]);
  await page.goBack();
  await sees(page, "It passed every check");
  expect(await source.inputValue()).toBe(paying(2));
});

test("a playbook that was edited after its page opened does not run unseen", async () => {
  const where = officeProject();
  const server = await serve(where);
  const page = await signIn(server, "bob", "plans/pay");
  await node(page, "rates").waitFor();
  where.write("playbooks/pay.yaml", paying(9000));
  await until(async () => (await server.bob.get("/api/playbooks")).body.playbooks[0].steps.length === 1);
  await button(page, "Run").click();
  await sees(page, "This playbook has changed since the page was opened, so nothing ran.");
  await node(page, "rates").waitFor({ state: "detached" });
  expect((await server.bob.get("/api/runs")).body.runs).toEqual([]);
});

test("a plan that breaks a rule has its verdict beside Check, its step marked, and plain words", async () => {
  const policy = [
    { name: "small only", call: "desk/pay", require: "args.amount < 50", origin: { to: ["user"] } },
    { name: "no holds", call: "desk/hold", deny: true },
  ];
  const page = await signIn(await serve(officeProject({ policy })), "bob", "plans/+");
  for (const [bad, words] of [
    [{ call: "desk/pay", with: { amount: 90 } }, /allowed only if amount is \w+( than)? 50/],
    [{ call: "desk/pay", with: { amount: 1, to: "${{ steps.first.output.to }}" } }, /"to" may come only from/],
    [{ call: "desk/hold", with: { until: "x" } }, /no holds/],
  ] as const) {
    await page
      .getByLabel("A plan, in YAML or JSON")
      .fill(JSON.stringify({ steps: { first: { call: "desk/echo" }, bad } }));
    await button(page, "Check").click();
    await page
      .locator(".actions", { has: button(page, "Check") })
      .getByText("It did not pass")
      .waitFor();
    expect((await page.getByRole("alert").getByText(words).boundingBox()).y).toBeLessThan(600);
    await node(page, "bad", "not allowed").waitFor();
  }
  await looksRight(page, "plan-refused");
});

test("the server alone reads what is typed, in a form too, and a default that is left alone goes as it is", async () => {
  const where = officeProject();
  const properties = {
    amount: { type: "number" },
    id: { type: "integer" },
    rate: { type: "number", default: 1.125 },
    note: { type: ["string", "null"], default: null },
  };
  const server = await serve(where);
  const run = await server.bob.start(step("host/ask", { prompt: "Details?", schema: { type: "object", properties } }));
  const page = await signIn(server, "bob", `runs/${run}`);
  await page.getByLabel("amount").fill("1.000 ");
  await page.getByLabel("id", { exact: true }).fill("12345678901234567891");
  await button(page, "Answer").click();
  await sees(page, "is a different number in different countries");
  excuseFailedRequests();
  await page.reload();
  await page.getByLabel("amount").fill("$1,000 ");
  await button(page, "Answer").click();
  await hasStatus(page, "completed");
  expect(await (await server.bob.raw(`/api/runs/${run}`)).text()).toContain(
    '"output":{"amount":1000,"id":12345678901234567891,"rate":1.125}',
  );
});

test("items are counted by what became of them, in the words of steps, and each has its own events", async () => {
  const server = await serve(officeProject());
  const each = Array.from({ length: 20 }, (_, at) => at);
  const steps = {
    some: { call: "desk/echo", each, with: { n: "${{ item }}" }, expect: "output.n >= 3", optional: true },
    lost: {
      call: "desk/pay_and_die",
      after: ["some"],
      each: each.slice(0, 11),
      if: "item == 4",
      with: { amount: "${{ item }}" },
    },
  };
  const run = await server.bob.start({ plan: { steps } });
  await server.bob.reaches(run, "waiting");
  const page = await signIn(server, "bob", `runs/${run}`);
  expect(await node(page, "some").getAttribute("title")).toMatch(/, 3 failed, 17 completed$/);
  expect(await node(page, "some").getAttribute("class")).not.toContain("tone-good");
  expect(await node(page, "lost", "unknown").getAttribute("title")).toMatch(/, 1 unknown, 10 skipped$/);
  await button(page, "Give up").click();
  await hasStatus(page, "failed");
  await hasStatus(page, "effect unknown");
  const rows = page.getByRole("tabpanel").locator(".row");
  for (const [id, filter, count] of [
    ["lost", "unknown", 1],
    ["some", "failed", 3],
  ] as const) {
    await node(page, id).click();
    await page.getByLabel("Filter items").fill(filter);
    expect(await rows.locator(".pill").allInnerTexts()).toEqual(Array(count).fill(filter));
  }
  await looksRight(page, "items");
  await page.getByLabel("Filter items").fill("some[19]");
  await rows.click();
  await sees(page, "some[19] succeeded.");
  const events = (await page.locator(".journal").innerText()).match(/Called \S+|some\[\d+\]/g);
  expect([events.filter((one) => one.startsWith("Called")), new Set(events).size]).toEqual([["Called desk/echo."], 2]);

  await go(page, "Runs");
  await page.getByLabel("Status").selectOption("Effect unknown");
  await page.locator("tr.doubted").getByText("effect unknown").waitFor();
});

test("a phrase's empty slot is asked for, a plan that was only made says so, and a canceled run has no output", async () => {
  const where = officeProject();
  const server = await serve(where);
  const page = await signIn(server, "bob");
  await page.getByRole("button", { name: /pay \{amount\}/ }).click();
  await page.getByLabel("Plan only").check();
  await button(page, "Plan").click();
  await sees(page, "How much?");
  await page.getByLabel("Your answer").fill("7");
  await button(page, "Answer").click();
  await hasStatus(page, "planned only");
  const recent = page.getByRole("link", { name: /pay \{amount\} ?, planned only/ });
  expect(await recent.locator("svg").getAttribute("class")).toContain("tone-idle");
  await looksRight(page, "planned");
  expect(where.paid()).toEqual([]);
  await button(page, "Run this plan").click();
  await button(page, "Yes, run it").click();
  await sees(page, "Paid 7.");
  await page.goBack();
  await page.getByRole("link", { name: "See its run" }).waitFor();

  const steps = {
    rates: { call: "desk/rates" },
    pay: { call: "desk/pay", needs: ["rates"], with: { amount: 1, until: "never" } },
    note: { call: "desk/echo", needs: ["pay"] },
  };
  const run = await server.bob.start({ plan: { steps } });
  await page.goto(`${server.url}/#/runs/${run}`);
  await until(() => where.paid().length > 1);
  await button(page, "Cancel run").click();
  await button(page, "Yes, cancel").click();
  await hasStatus(page, "canceling");
  expect(await page.getByText("Working on it").count()).toBe(0);
  await button(page, "It happened").click();
  await hasStatus(page, "canceled");
  expect(await page.getByRole("heading", { name: "Output" }).count()).toBe(0);
  expect((await server.bob.get(`/api/runs/${run}`)).body.output).toBeNull();
});

test("Back finds Runs with its search, page and place, and Ask with its draft", async () => {
  const server = await serve(officeProject());
  const named = (name: string) => server.bob.start({ plan: { name, steps: { only: { call: "host/value" } } } });
  for (let at = 1; at <= 90; at++) await named(`Invoice ${at}`);
  await named("Something else");
  const page = await signIn(server, "bob");
  await page.getByLabel("Request", { exact: true }).fill("half a thought");
  await go(page, "Runs");
  await page.getByLabel("Search requests").fill("invoice");
  await page.waitForURL(/find=invoice/);
  await button(page, "Older").click();
  const last = page.getByRole("main").getByRole("link", { name: "Invoice 1", exact: true });
  await last.scrollIntoViewIfNeeded();
  const place = await last.boundingBox();
  await last.click();
  await hasStatus(page, "completed");
  await tab(page, "Journal");
  await page.goBack();
  await until(async () => (await last.boundingBox()).y === place.y);
  expect(await page.getByLabel("Search requests").inputValue()).toBe("invoice");
  await page.goBack();
  expect(await page.getByLabel("Request", { exact: true }).inputValue()).toBe("half a thought");
});

test("an old link says so, any token signs in, and a server that hangs is named", async () => {
  const token = "a+b/c%d==";
  const server = await serve(officeProject({ users: { ...office.users, dee: { token, scopes: [] } } }));
  const page = await visit(`${server.url}/#token=old`);
  await sees(page, "The token in this link is not known here");
  await page.goto(`${server.url}/#token=${token}`);
  await page.locator(".account").getByText("dee").waitFor();
  await page.goto(`${server.url}/#token=old`);
  await sees(page, "The token in this link is not known here");
  await looksRight(page, "old-link");
  await button(page, "Go on as dee").click();
  await page.goto(`${server.url}/#token=${encodeURIComponent(tokens.ann).replace("-", "%2D")}`);
  await page.locator(".account").getByText("ann").waitFor();
  excuseFailedRequests();

  server.process.child.kill("SIGSTOP");
  try {
    await sees(page, "The server has not answered yet.");
  } finally {
    server.process.child.kill("SIGCONT");
  }
  await page.getByText("The server has not answered yet.").waitFor({ state: "detached" });
});

test("a tool that changes while only one user reconnects is one change for all", async () => {
  const where = officeProject();
  const server = await serve(where);
  for (const user of [server.local, server.bob]) await user.get("/api/registry");
  where.write("rates.txt", "Yesterday's exchange rates.");
  await server.ann.get("/api/registry");
  const page = await signIn(server, "local", "registry");
  await page.locator("ins", { hasText: "Yesterday's" }).waitFor();
  await button(page, "Trust this change").click();
  await sees(page, "It is valid now.");
  for (const user of [server.bob, server.ann]) {
    const { capabilities } = (await user.get("/api/registry")).body;
    expect(capabilities.find(({ id }) => id === "desk/rates")).toMatchObject({
      status: "valid",
      description: /Yesterday/,
    });
  }
});

test("requests of one dialogue are shown as a conversation, and it goes on from there", async () => {
  const server = await serve(officeProject());
  const page = await signIn(server, "bob");
  await ask(page, "pay 5");
  await hasStatus(page, "completed");
  await page.getByRole("link", { name: "Conversation" }).click();
  await page.getByLabel("Follow-up request").fill("pay");
  await page.keyboard.press("Enter");
  await page.getByLabel("Your answer").fill("6");
  await button(page, "Answer").click();
  await sees(page, "Paid 6.");
  await sees(page, "Paid 5.");
  expect(await page.locator(".said").allInnerTexts()).toEqual(["pay 5", "pay"]);
  await looksRight(page, "conversation");
});
