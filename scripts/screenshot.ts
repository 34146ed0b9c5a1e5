// Remakes docs/console.png from a real run of the financial planner. Build first. Needs Chromium.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { plannerConfig, prepareDemo } from "../src/cli/demo-folder.ts";
import { launch, openTab } from "../suites/console/browser.ts";
import { announced } from "../test/server/serving.ts";
import { project } from "../test/support/cli.ts";

let cleanUp = async (): Promise<void> => {};
const folder = project({}, (work) => {
  cleanUp = work as typeof cleanUp;
});
const browser = await launch();
try {
  const data = join(folder.dir, "demo");
  prepareDemo(data);
  // The example's config ends with its policy. One more rule gives the picture an approval.
  const rule = { name: "large investments", call: "broker/invest", approve: { if: "args.data.amount > 500" } };
  appendFileSync(plannerConfig(data), `  - ${JSON.stringify(rule)}\n`);
  const server = folder.start(["demo", "--serve", "--port", "0", "--data", data], { env: { HOSTPROOF_TOKEN: "" } });
  const [link] = await announced(server, /http\S+#token=\w+(?=\n)/);
  const { page } = await openTab(browser, link, { viewport: { width: 1520, height: 900 }, deviceScaleFactor: 1.5 });

  for (const [request, status] of [
    ["create a budget", "completed"],
    ["invest $250", "completed"],
    ["create a budget and invest $1,000", "waiting"],
  ] as const) {
    await page.getByRole("link", { name: "Ask" }).click();
    await page.getByLabel("Request", { exact: true }).fill(request);
    await page.keyboard.press("Enter");
    await page.locator(".run-head").getByText(status, { exact: true }).waitFor();
  }
  await page.getByRole("link", { name: "Inbox 1" }).waitFor();
  await page.getByRole("link", { name: /\$1,000 ?, waiting/ }).waitFor();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: fileURLToPath(new URL("../docs/console.png", import.meta.url)) });
} finally {
  await browser.close();
  await cleanUp();
}
