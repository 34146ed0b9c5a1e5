// The page of `check --html`, opened from a file as its reader would.
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { project } from "../../test/support/cli.ts";
import { n8n } from "../../test/workflows/support.ts";
import { flawsOf, launch, wide } from "./browser.ts";

let browser: Awaited<ReturnType<typeof launch>>;
beforeAll(async () => {
  browser = await launch();
});
afterAll(() => browser?.close());

async function opened(files, args) {
  const { dir, cli } = project(files);
  await cli(["check", ...args, "--html", "report.html"]);
  const link = pathToFileURL(join(dir, "report.html")).href;
  const page = await browser.newPage({ viewport: wide, reducedMotion: "reduce" });
  page.setDefaultTimeout(60_000);
  const complaints = [];
  page.on("pageerror", (error) => complaints.push(String(error)));
  page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
  page.on("request", (request) => request.url() !== link && complaints.push(`Asked for ${request.url()}`));
  await page.goto(link);
  return { page, complaints };
}

test("it draws the graph, plays the path, and asks for nothing", async () => {
  const refund = fileURLToPath(new URL("../../examples/workflows/refund.n8n.json", import.meta.url));
  const { page, complaints } = await opened({}, [refund]);
  await page.locator('[data-node="Refund"][data-state="running"]').waitFor();
  expect(await page.locator(".graph-node").count()).toBe(5);
  expect(await page.locator(".fix").innerText()).toContain("Put a Merge node");
  expect(await flawsOf(page, "report")).toEqual([]);

  await page.locator(".scenes button", { hasText: "Request fires" }).click();
  await page.locator('[data-node="Refund"]:not([data-state])').waitFor();
  await page.getByRole("button", { name: /^X1/ }).click();
  await page.locator(".scenes button", { hasText: "Refund fails, and is tried again" }).waitFor();
  expect(await page.locator("article h2").innerText()).toMatch(/^"Refund" seems to write, .* up to 3 times/);
  expect(complaints).toEqual([]);
});

test("a large graph opens on the path, and a node's name stays text", async () => {
  const name = "</script><img src=x>";
  const others = Array.from({ length: 14 }, (_, at) => `N${at}`);
  const nodes = {
    Start: "manualTrigger",
    [name]: ["slack", {}, { retryOnFail: true }],
    ...Object.fromEntries(others.map((one) => [one, "set"])),
  };
  const { page, complaints } = await opened({ "w.json": n8n(nodes, ["Start", name, ...others].join(" > ")) }, [
    "w.json",
  ]);
  await page.locator(".graph-node", { hasText: name }).waitFor();
  expect(await page.locator(".graph-node").count()).toBe(2);
  await page.getByLabel("Show all 16 nodes").check();
  await page.locator('[data-node="N13"]').waitFor();
  expect((await page.locator(".graph-node-label").first().boundingBox()).height).toBeGreaterThan(16);
  expect([await page.locator("img").count(), complaints]).toEqual([0, []]);
});

test("a model's counterexample is drawn as its states", async () => {
  const model =
    "export default { initial: { n: 0 }, next: ({ n }) => [{ event: 'tick', state: { n: (n + 1) % 3 } }] };";
  const { page, complaints } = await opened({ "m.mjs": model }, ["m.mjs", "--ltl", "F G n = 0"]);
  await page.locator(".graph-node", { hasText: '{"n":2}' }).waitFor();
  expect([await page.locator(".graph-node").count(), complaints]).toEqual([3, []]);
});
