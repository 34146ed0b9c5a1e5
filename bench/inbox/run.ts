// How quick the Inbox is in Chromium with many approvals open, each of a run of its own, beside a few. Build first.
//   scripts/with-chromium.sh npx tsx bench/inbox/run.ts [APPROVALS]   (500)
import { cpus } from "node:os";
import { launch, openTab } from "../../suites/console/browser.ts";
import { officeProject, serve, step, tokens } from "../../test/server/serving.ts";

const browser = await launch();

async function timed(work: () => Promise<unknown>): Promise<string> {
  const began = performance.now();
  await work();
  return `${Math.round(performance.now() - began)} ms`;
}

async function measure(count: number): Promise<string[]> {
  let cleanUp = async (): Promise<void> => {};
  const where = officeProject({}, (work) => {
    cleanUp = work as typeof cleanUp;
  });
  try {
    const { url, bob } = await serve(where);
    const runs: string[] = [];
    for (let at = 1; at <= count; at++)
      runs.push(await bob.start(step("desk/pay", { amount: 100 + at, to: `Supplier-${at}-Ltd` })));
    for (const run of runs) await bob.reaches(run, "waiting");
    const { page } = await openTab(browser, `${url}/#token=${tokens.ann}`);
    const click = (name: string) => page.getByRole("button", { name }).click();
    await page.locator(".places .count").waitFor();

    const load = await timed(async () => {
      await page.goto(`${url}/?#/inbox`);
      await page.locator(".entry").first().waitFor();
    });
    const sort = await timed(async () => {
      await page.getByLabel("Order").selectOption("amount");
      await page.locator(".entry:first-child", { hasText: `Supplier-${count}-Ltd` }).waitFor();
    });
    const open = await timed(async () => {
      await page.locator(".entry a").first().click();
      await page.locator("article").waitFor();
    });
    const confirm = await timed(async () => {
      await page.getByLabel("Select all").check();
      await click("Approve selected");
      await page.locator("dialog li").first().waitFor();
    });
    const yes = page.locator("dialog .primary");
    await yes.click({ trial: true });
    const approve = await timed(async () => {
      await yes.click();
      await page.locator("dialog").waitFor({ state: "detached" });
    });
    for (const run of runs) await bob.reaches(run, "completed");
    if (where.paid().length !== count) throw new Error(`${where.paid().length} of ${count} were paid.`);
    await page.context().close();
    return [String(count), load, sort, open, confirm, approve];
  } finally {
    await cleanUp();
  }
}

console.log(`${cpus().length} cores of ${cpus()[0]?.model}\n`);
console.log("| Open approvals | Load the page | Sort | Open one | Select all, and show them | Approve all |");
console.log("| --: | --: | --: | --: | --: | --: |");
try {
  for (const count of [5, Number(process.argv[2] ?? 500)]) console.log(`| ${(await measure(count)).join(" | ")} |`);
} finally {
  await browser.close();
}
