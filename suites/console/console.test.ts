import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { shop } from "../../test/cli/shop.ts";
import { announced, office, officeProject, serve, step, tokens } from "../../test/server/serving.ts";
import { project, until } from "../../test/support/cli.ts";
import { payments } from "../../test/support/demo.ts";
import {
  ask,
  button,
  excuseFailedRequests,
  go,
  hasStatus,
  looksRight,
  node,
  openEntry,
  sees,
  signIn,
  tab,
  visit,
} from "./support.ts";

test("demo --serve: ask, answer a question, watch it finish, and step back through the journal", async () => {
  const folder = project();
  const started = folder.start(["demo", "--serve", "--port", "0"], { env: { HOSTPROOF_TOKEN: undefined } });
  const page = await visit((await announced(started, /http\S+#token=\w+(?=\n)/))[0]);
  await sees(page, "create a budget and invest {amount}");
  expect(page.url()).not.toContain("token");
  await looksRight(page, "ask");

  await ask(page, "invest");
  await sees(page, "How many dollars do you want to invest?");
  await looksRight(page, "question");
  await page.getByLabel("Your answer").fill("lots");
  await button(page, "Answer").click();
  await page.getByRole("alert").waitFor();
  excuseFailedRequests();
  await page.getByLabel("Your answer").fill("250.50");
  await page.keyboard.press("Enter");
  await hasStatus(page, "completed");
  await sees(page, /the bank confirms it as ledger entry/);
  expect(payments(folder.dir)).toMatchObject([{ cents: 25_050 }]);
  await looksRight(page, "completed");

  await node(page, "invest", "COMPLETED").click();
  await page
    .getByRole("tabpanel")
    .getByText(/^from .*bank\/accounts/)
    .waitFor();
  await looksRight(page, "step");

  await page
    .getByRole("tabpanel")
    .getByRole("button", { name: /Called broker\/invest/ })
    .click();
  await node(page, "invest", "IN_PROGRESS").waitFor();
  await node(page, "closing", "AWAITING_DEPENDENCY").waitFor();
  expect(await page.getByRole("heading", { name: "Output" }).count()).toBe(0);
  await tab(page, "Journal");
  await looksRight(page, "journal");
  await page.getByRole("slider").press("End");
  await node(page, "closing", "COMPLETED").waitFor();

  await tab(page, "Checks");
  await page.locator("summary", { hasText: /No write takes effect twice\.holds/ }).click();
  await sees(page, "took_effect_twice");
  await looksRight(page, "properties");
  await go(page, "Plans");
  await page.getByRole("navigation", { name: "Plans" }).getByText("invest").click();
  await node(page, "confirm").waitFor();
  await sees(page, /^It passed/);
  await looksRight(page, "playbook");
  await go(page, "Registry");
  await sees(page, "bank/ledger");
  await looksRight(page, "registry");
});

test("Bob asks, Ann approves from her inbox, and Bob's page finishes by itself", async () => {
  const where = officeProject();
  const server = await serve(where);
  const [ann, bob] = [await signIn(server, "ann", "inbox"), await signIn(server, "bob", "runs")];
  await sees(ann, "Nothing waits for you");
  await looksRight(ann, "inbox-empty");
  await sees(bob, "No runs yet");
  await looksRight(bob, "runs-empty");

  await go(bob, "Ask");
  await ask(bob, "pay $1,200");
  await node(bob, "pay", "waiting").waitFor();
  await sees(bob, "Waiting for ann.");
  expect(await button(bob, "Approve").count()).toBe(0);
  await looksRight(bob, "waiting");

  const doubt = await server.ann.start(step("desk/pay_and_die", { amount: 40, to: "Globex" }));
  await sees(ann, "Globex");
  await openEntry(ann, "ACME Ltd");
  await sees(ann, 'Under rule "large payments", desk/pay needs approval when amount is over 100.');
  await looksRight(ann, "inbox");
  await button(ann, "Approve").dblclick();
  await sees(bob, "Paid 1200.");
  await openEntry(ann, "Globex");
  await button(ann, "It happened").click();
  await server.ann.reaches(doubt, "completed");
  expect(where.paid()).toEqual([40, 1200]);

  await go(bob, "Ask");
  await ask(bob, "pay 300");
  await openEntry(ann, "amount 300");
  await ann.getByLabel("Reason").fill("Billed twice");
  await button(ann, "Refuse").click();
  await sees(bob, "Refused by ann");
  await sees(bob, "Billed twice");
  await looksRight(bob, "refused");
  await node(bob, "pay", "CANCELED").waitFor();
  await go(bob, "Runs");
  await bob.getByRole("cell", { name: "pay 300" }).waitFor();
  await looksRight(bob, "runs");
  expect(where.paid()).toEqual([40, 1200]);
});

test("with the keyboard alone: sign in, walk the graph, and cancel", async () => {
  const where = officeProject();
  const server = await serve(where);
  const steps = {
    first: { call: "desk/echo" },
    hold: { call: "desk/hold", needs: ["first"], with: { until: "never" } },
    pay: { call: "desk/pay", needs: ["hold"], with: { amount: 5 } },
  };
  const run = await server.bob.start({ plan: { name: "Hold, then pay", steps } });
  const page = await visit(`${server.url}/#/runs/${run}`);
  const tabTo = (name: RegExp) =>
    until(async () => {
      await page.keyboard.press("Tab");
      return name.test(await page.evaluate("document.activeElement.title || document.activeElement.textContent"));
    });

  await page.getByLabel("Token").waitFor();
  await page.keyboard.type("wrong\n");
  await sees(page, "This token is not known here.");
  excuseFailedRequests();
  await looksRight(page, "sign-in");
  await page.keyboard.press("ControlOrMeta+A");
  await page.keyboard.type(`${tokens.bob}\n`);
  await node(page, "hold", "IN_PROGRESS").waitFor();
  await tabTo(/^first, desk\/echo, completed$/);
  // The chain runs across or down, whichever fits.
  for (const key of ["ArrowRight", "ArrowDown"]) await page.keyboard.press(key);
  await sees(page, "On hold");
  await looksRight(page, "running");
  await tabTo(/^ ?Cancel run$/);
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor();
  await looksRight(page, "cancel");
  await tabTo(/^Yes, cancel$/);
  await button(page, "Yes, cancel").click({ trial: true });
  await page.keyboard.press("Enter");
  await hasStatus(page, "canceled");
  await node(page, "pay", "CANCELED").waitFor();
  expect(where.paid()).toEqual([]);

  await button(page, "Switch between light and dark").press("Enter");
  await page.reload();
  await hasStatus(page, "canceled");
  expect(await page.evaluate("getComputedStyle(document.body).backgroundColor")).toBe("rgb(13, 16, 20)");
  await button(page, "Sign out").press("Enter");
  await page.getByLabel("Token").waitFor();
  expect(await page.evaluate("JSON.stringify([sessionStorage, localStorage])")).not.toContain(tokens.bob);
});

test("a tool's words stay text, and a failed run says why", async () => {
  const server = await serve(officeProject());
  const markup = '<img src="x"><b id="bold">bold</b> [link](https://other.example) \u202egnp.exe';
  const steps = {
    echo: { call: "desk/echo", with: { text: markup, long: "x".repeat(50_000) } },
    items: { call: "desk/echo", each: [1, 2, 3], with: { n: "${{ item }}" } },
    stock: { call: "desk/fail", needs: ["echo", "items"], retries: 1, retryOnError: true },
    pay: { call: "desk/pay", needs: ["stock"], with: { amount: 5 } },
    tidy: { call: "desk/echo", after: ["pay"], needs: ["echo"] },
  };
  const page = await signIn(server, "bob", `runs/${await server.bob.start({ plan: { name: markup, steps } })}`);
  await hasStatus(page, "failed");
  await sees(page, "Out of stock.");
  await looksRight(page, "failed");
  await node(page, "echo").click();
  await page.getByRole("tabpanel").getByText('<b id="bold">bold</b> [link](https://other.example) \\u{202e}').waitFor();
  expect(await page.locator("main img, #bold, a[href*='other.example']").count()).toBe(0);
  await node(page, "items").click();
  await page.getByRole("button", { name: "items[2]" }).first().click();
  await sees(page, '"n": 3');
});

test("a counterexample plays on the graph, for a written plan and for the run that was declined", async () => {
  const formula = { name: "rates first", formula: 'AG(invoked("desk/pay") -> completed("desk/rates"))' };
  const where = officeProject({ policy: [...office.policy, formula] });
  const server = await serve(where);
  const plan = { steps: { rates: { call: "desk/rates" }, pay: { call: "desk/pay", with: { amount: 5 } } } };
  const page = await signIn(server, "bob", "plans/+");
  await page.getByLabel("A plan, in YAML or JSON").fill("steps:\n  a: { cal: desk/echo }");
  await button(page, "Check").click();
  await sees(page, /Line 2: .*"cal"/);
  excuseFailedRequests();
  await page.getByLabel("A plan, in YAML or JSON").fill(JSON.stringify(plan, null, 2));
  await button(page, "Check").click();
  await sees(page, 'How it could break "rates first"');
  await node(page, "pay", "IN_PROGRESS").scrollIntoViewIfNeeded();
  expect(await button(page, "Run").count()).toBe(0);
  await sees(page, 'Its calls can happen in a way that breaks "rates first".');
  await sees(page, "Step pay calls desk/pay.");
  await looksRight(page, "counterexample");
  await button(page, "Paper's terms").click();
  await sees(page, "The Communication Layer invokes desk/pay for pay.");
  await page.getByRole("slider").press("Home");
  await node(page, "pay", "IN_PROGRESS").waitFor({ state: "detached" });
  await button(page, "Play").click();
  await node(page, "pay", "IN_PROGRESS").waitFor();

  await page.goto(`${server.url}/#/runs/${await server.bob.start({ plan })}`);
  await hasStatus(page, "declined");
  await node(page, "pay", "IN_PROGRESS").waitFor();
  await looksRight(page, "declined");
  expect(where.paid()).toEqual([]);
});

test("a quarantined capability shows its diff, and the local user trusts it", async () => {
  const where = officeProject();
  await where.cli(["registry", "lock"]);
  where.write("rates.txt", "Yesterday's exchange rates.");
  const server = await serve(where);
  const ann = await signIn(server, "ann", "registry");
  await sees(ann, "Only the local user can trust it.");
  const page = await signIn(server, "local", "registry");
  await page.locator("ins", { hasText: "Yesterday's" }).waitFor();
  await page.locator("del", { hasText: "Today's" }).waitFor();
  await looksRight(page, "quarantine");
  await button(page, "Trust this change").click();
  await sees(page, "It is valid now.");
  expect(where.read("hostproof.lock")).toContain("Yesterday's");
});

test("a run of 1,000 steps is drawn, followed to its end and searched", async () => {
  const where = officeProject();
  const server = await serve(where);
  const steps = Array.from({ length: 1000 }, (_, n) => {
    const call = n === 600 ? { call: "desk/hold", with: { until: "open" } } : { call: "host/value", with: { n } };
    return [`step${n}`, { ...call, needs: n < 10 ? [] : [`step${n - 10}`, `step${n - (n % 10) - 1}`] }];
  });
  const run = await server.bob.start({ plan: { name: "A thousand steps", steps: Object.fromEntries(steps) } });
  const page = await signIn(server, "bob", `runs/${run}`);
  await node(page, "step600", "IN_PROGRESS").waitFor();
  expect(await page.locator("[data-node]").count()).toBe(1000);
  await looksRight(page, "thousand");
  where.write("open", "");
  await sees(page, "1,000 completed");
  await button(page, "List").click();
  await page.getByLabel("Filter steps").fill("step987");
  await page.getByRole("button", { name: /^step987/ }).click();
  await sees(page, '"n": 987');
  await looksRight(page, "thousand-list");
});

test("the page says when the server is gone, and carries on when it is back", async () => {
  const where = officeProject();
  const first = await serve(where);
  const page = await signIn(first, "bob", "runs/nothing");
  await sees(page, "There is no such run");
  await looksRight(page, "no-run");
  await page.goto(`${first.url}/#/runs/${await first.bob.start(step("desk/hold", { until: "open" }))}`);
  await node(page, "only", "IN_PROGRESS").waitFor();
  first.process.child.kill("SIGKILL");
  await sees(page, "The server does not answer.");
  await looksRight(page, "offline");
  where.write("open", "");
  await serve(where, ["--port", new URL(first.url).port]);
  await hasStatus(page, "completed");
  await tab(page, "Journal");
  await sees(page, "A new process took the run over.");
  expect(await page.getByText("A request came from bob.").count()).toBe(1);
  await page.getByText("The server does not answer.").waitFor({ state: "detached" });
  excuseFailedRequests();
});

test("typed digits, a file and a password reach the approval unchanged, and large values load on demand", async () => {
  const here = officeProject({ policy: [{ call: "host/value", approve: { if: "has(args.id)" } }] });
  here.write("playbooks/file.yaml", {
    inputs: { id: { type: "integer" }, scan: { type: "file" }, note: { type: "string", default: null } },
    steps: {
      pin: { call: "host/ask", with: { prompt: "PIN?", schema: { type: "string", format: "password" } } },
      keep: { call: "host/value", needs: ["pin"], with: { id: "${{ inputs.id }}", scan: "${{ inputs.scan }}" } },
    },
  });
  const serving = await serve(here);
  const page = await signIn(serving, "ann", "plans/file");
  await page.getByLabel("id", { exact: true }).fill("12345678901234567891");
  await page
    .getByLabel("scan")
    .setInputFiles({ name: "scan.html", mimeType: "text/html", buffer: Buffer.from("<b>é") });
  expect(await page.getByLabel("note").inputValue()).toBe("");
  await looksRight(page, "file-input");
  await button(page, "Run").click();
  await page.locator("input[type=password]").fill("plum-kettle-41");
  await button(page, "Answer").click();
  const card = page.getByRole("article", { name: "Approval for keep" });
  await card.getByText("12345678901234567891").waitFor();
  await looksRight(page, "file-approval");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    card.getByRole("button", { name: "scan.html" }).click(),
  ]);
  expect(readFileSync(await download.path(), "utf8")).toBe("<b>é");
  await button(page, "Approve").click();
  await hasStatus(page, "completed");
  expect(await page.content()).not.toContain("kettle");

  const each = { call: "host/value", each: "[1, 2, 3, 4, 5, 6]", with: { v: "item${{ item }}${{ inputs.text }}" } };
  const plan = { inputs: { text: { type: "string" } }, steps: { each }, output: "done" };
  const run = await serving.ann.start({ plan, inputs: { text: "x".repeat(900_000) } });
  expect((await serving.ann.reaches(run, "completed")).steps.each.items[5].omitted).toContain("output");
  await page.goto(`${serving.url}/#/runs/${run}`);
  await node(page, "each").click();
  await page.getByRole("button", { name: /each\[5\]/ }).click();
  await sees(page, /"v": "item6x/);
});

test("a tool's form can be declined", async () => {
  const serving = await serve(shop({}));
  const run = await serving.local.start(step("shop/ask"));
  const page = await signIn(serving, "local", "inbox");
  await openEntry(page, "shop/ask");
  await button(page, "Decline").waitFor();
  await looksRight(page, "form");
  await button(page, "Decline").click();
  expect((await serving.local.reaches(run, "completed")).output).toBe("no answer");
});
