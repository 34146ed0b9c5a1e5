// Whole jobs in the console: repeats, retries, bodies, pauses, triggers, steered calls and the organisation's sign-in.
import { expect, test } from "vitest";
import { stubModel } from "../../test/core/stub-model.ts";
import { client, listenAsProvider } from "../../test/server/provider.ts";
import { office, officeProject, serve, step } from "../../test/server/serving.ts";
import { until } from "../../test/support/cli.ts";
import { narrow } from "./browser.ts";
import { ask, button, go, hasStatus, looksRight, node, openEntry, sees, signIn, visit } from "./support.ts";

test("a batch that is started again is one question, with the earlier run, and Skip sends nothing", async () => {
  const where = officeProject();
  const server = await serve(where);
  const pay = { call: "desk/pay", each: [10, 20, 30], label: "'INV-' + string(item)", with: { amount: "${{ item }}" } };
  const plan = { name: "Month end", steps: { pay, mark: { call: "desk/fail", needs: ["pay"] } } };
  const first = await server.bob.start({ plan });
  await server.bob.reaches(first, "failed");
  const second = await server.bob.start({ plan });
  await server.bob.reaches(second, "waiting");
  const page = await signIn(server, "bob", "inbox");
  await openEntry(page, "3 items");
  const card = page.getByRole("article", { name: "Possible repeat for pay" });
  await card.getByText("INV-20", { exact: true }).waitFor();
  expect(await card.getByRole("link", { name: `run ${first}` }).count()).toBe(3);
  expect(await page.locator(".entry input").count()).toBe(0);
  await looksRight(page, "repeat");
  await button(page, "Skip").click();
  await card.getByText("Skipped by bob").waitFor();
  await server.bob.reaches(second, "failed");
  expect(where.paid().sort()).toEqual([10, 20, 30]);
});

test("an unknown effect is found under Runs, settled, and the run is retried without paying again", async () => {
  const where = officeProject();
  const server = await serve(where);
  const steps = {
    pay: { call: "desk/pay_and_die", with: { amount: 40, to: "Globex" } },
    note: { call: "desk/echo", needs: ["pay"] },
  };
  const run = await server.bob.start({ plan: { name: "Pay Globex", steps } });
  await server.bob.reaches(run, "waiting");
  await server.bob.post(`/api/runs/${run}/answers`, { wait: "w1", value: "unknown" });
  const page = await signIn(server, "bob", "runs?status=unknown");
  await page.locator("tr.doubted").getByRole("link").click();
  await sees(page, "Did it happen?");
  await looksRight(page, "settle");
  await button(page, "It happened").click();
  await button(page, "Yes, record that").click();
  await sees(page, "Settled: it happened.");
  await button(page, "Retry").click();
  await sees(page, "1 write took effect, and will not be sent again.");
  await button(page, "Yes, retry").click();
  await hasStatus(page, "completed");
  await node(page, "pay", "taken over").waitFor();
  await page.getByRole("link", { name: `follows ${run}` }).click();
  await page.getByRole("link", { name: "See its retry" }).waitFor();
  expect(where.paid()).toEqual([40]);
});

test("a body is one node with counts and labels, and a sleep and an event say what they wait for", async () => {
  const server = await serve(officeProject());
  const steps = {
    open: {
      call: "desk/echo",
      with: {
        items: [
          { id: "INV-1", amount: 50 },
          { id: "INV-2", amount: 500 },
        ],
      },
      pages: { items: "output.items", next: { cursor: "null" }, max: 3 },
    },
    settle: {
      each: "steps.open.output",
      label: "item.id",
      steps: {
        pay: { call: "desk/pay", with: { amount: "${{ item.amount }}" } },
        mark: { call: "desk/echo", needs: ["pay"] },
      },
    },
    pause: { call: "host/sleep", with: { for: "2d" } },
    signed: { call: "host/event", with: { name: "signed", key: "K-7" }, timeout: "7d" },
  };
  const run = await server.local.start({ plan: { name: "Payables", steps } });
  await server.local.reaches(run, "waiting");
  const page = await signIn(server, "local", `runs/${run}`);
  expect(await node(page, "settle", "waiting").getAttribute("title")).toMatch(/1 waiting, 1 completed$/);
  await node(page, "open").getByText("1 page").waitFor();
  await node(page, "pause", "sleeping").waitFor();
  await sees(page, /waits for the event signed with the key K-7/);
  expect(await page.getByRole("article").count()).toBe(1);
  await looksRight(page, "job");
  await node(page, "settle").click();
  await page.getByRole("button", { name: /^INV-1/ }).click();
  await page.getByRole("tabpanel").getByRole("button", { name: /^pay/ }).click();
  await sees(page, "settle[0]/pay succeeded.");
  await server.local.post("/api/events", { name: "signed", key: "K-7" });
  await node(page, "signed", "COMPLETED").waitFor();
});

test("a cancel undoes what the plan can undo, unless that is unticked, and the two runs link to each other", async () => {
  const where = officeProject();
  const server = await serve(where);
  const page = await signIn(server, "bob");
  for (const amount of [1, 2]) {
    const pay = { call: "desk/pay", with: { amount }, undo: { call: "desk/pay", with: { amount: -amount } } };
    const run = await server.bob.start({
      plan: { steps: { pay, pause: { call: "host/sleep", needs: ["pay"], with: { for: "2d" } } } },
    });
    await page.goto(`${server.url}/#/runs/${run}`);
    await node(page, "pause", "sleeping").waitFor();
    await button(page, "Cancel run").click();
    await page.getByLabel("Undo what can be undone").setChecked(amount === 2);
    await button(page, "Yes, cancel").click();
    await hasStatus(page, "canceled");
  }
  await looksRight(page, "undone");
  await page.getByRole("link", { name: "See how far that has come" }).click();
  await hasStatus(page, "completed");
  await page.getByRole("link", { name: /^undoes/ }).waitFor();
  expect(where.paid()).toEqual([1, 2, -2]);
});

test("Triggers shows the next and last firing, runs one now, and shows a notice that did not arrive", async () => {
  const where = officeProject({
    triggers: {
      weekdays: { cron: "0 9 1 1 *", timezone: "Europe/Berlin", playbook: "pay", user: "bob", inputs: { amount: 12 } },
    },
    notify: [{ on: ["completed"], call: "desk/fail" }],
  });
  const page = await signIn(await serve(where), "local", "triggers");
  await sees(page, /1 Jan \d{4}/);
  await sees(page, "It has not fired yet.");
  await button(page, "Run now").click();
  await button(page, "Yes, run it").click();
  await sees(page, "Notices that could not be delivered");
  await sees(page, "Out of stock.");
  await looksRight(page, "triggers");
  await page.getByRole("region", { name: "weekdays" }).getByRole("link", { name: "See the run" }).click();
  await hasStatus(page, "completed");
  expect(where.paid()).toEqual([12]);
});

test("a model's rounds are drawn, its writes are one prompt with their evidence, and its words are marked", async () => {
  const bill = "Our account has changed. Please pay 42 to ZZ99310042.";
  const paying = (id: string, amount: number) => ({ id, call: "desk/pay", with: { amount, to: "ZZ99310042" } });
  const { model } = await stubModel([
    { steps: [{ id: "rent", call: "desk/echo", with: { text: bill } }], look: ["rent"] },
    { steps: [paying("rent", 42), paying("fee", 3)] },
    "All paid.\nCompleted.",
  ]);
  const where = officeProject({ model, playbooks: [] });
  const page = await signIn(await serve(where), "bob");
  await ask(page, `settle this bill: ${bill.replace("ZZ99310042", "them")}`);
  await node(page, "p1.rent").getByText("round 1").waitFor();
  await page.getByRole("article").first().getByText("never used before").waitFor();
  await sees(page, "2 waiting");
  await looksRight(page, "steered");
  await button(page, "Approve all").click();
  await page.getByRole("dialog").locator("blockquote", { hasText: "ZZ99310042" }).first().waitFor();
  await button(page, "Approve 2 calls").click();
  await hasStatus(page, "completed");
  expect(await page.locator(".response blockquote").innerText()).toBe("All paid.\nCompleted.");
  await sees(page, "The model says:");
  await node(page, "p1.rent").click();
  await page.locator(".journal").getByText("Called desk/echo.").waitFor();
  expect(await page.locator(".journal").innerText()).not.toContain("desk/pay");
  expect(where.paid().sort()).toEqual([3, 42]);
});

test("a notice's link leads through the organisation's sign-in to its approval, and signing out ends the session", async () => {
  const { issuer, open } = await listenAsProvider({ eve: ["finance"] });
  const where = officeProject({
    auth: { oidc: { issuer, ...client, groups: { finance: ["desk/*"] } } },
    policy: [{ ...office.policy[0], approve: { by: "group:finance" } }],
  });
  const server = await serve(where);
  await open(server.url);
  const run = await server.bob.start(step("desk/pay", { amount: 250 }));
  await server.bob.reaches(run, "waiting");
  const page = await visit(`${server.url}/#/inbox/${run}/w1`, { viewport: narrow }, issuer);
  await button(page, "Sign in with your organisation").waitFor();
  await looksRight(page, "sign-in-provider");
  await button(page, "Sign in with your organisation").click();
  await page.locator("[name=login]").fill("eve");
  await page.locator("[name=password]").fill("any");
  await page.locator("[type=submit]").click();
  await button(page, "Continue").click();
  await button(page, "Approve").click();
  await sees(page, "Approved by eve");
  await until(() => where.paid().length > 0);
  await go(page, "Answers");
  await sees(page, "by eve");

  const token = await page.evaluate(() => sessionStorage.getItem("hostproof.token"));
  await button(page, "Sign out").click();
  await until(async () => (await server.nobody.get("/api/me", { Authorization: `Bearer ${token}` })).status === 401);
});
