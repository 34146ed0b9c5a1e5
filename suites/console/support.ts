// What the console's tests share. Importing it starts a browser, and fails any test whose pages complain.
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect, vi } from "vitest";
import { type Serving, tokens, type User } from "../../test/server/serving.ts";
import { flawsOf, launch, openTab, type Tab } from "./browser.ts";

vi.setConfig({ testTimeout: 600_000, hookTimeout: 180_000 });

let browser: Browser;
const tabs: Tab[] = [];

beforeAll(async () => {
  browser = await launch();
});
afterAll(() => browser.close());
afterEach(async () => {
  const open = tabs.splice(0);
  const complaints = open.flatMap((tab) => [...tab.complaints]);
  for (const { page } of open) await page.context().close();
  expect(complaints).toEqual([]);
});

export async function visit(link: string, options?: BrowserContextOptions, provider?: string): Promise<Page> {
  const tab = await openTab(browser, link, options, provider);
  tabs.push(tab);
  return tab.page;
}

export async function signIn({ url }: Serving, user: User, path = ""): Promise<Page> {
  const page = await visit(`${url}/#token=${tokens[user]}`);
  await page.getByRole("heading", { name: "What should be done?" }).waitFor();
  if (path) await page.goto(`${url}/#/${path}`);
  return page;
}

/** Chromium itself reports each request that fails. A test that causes some takes them off the list. */
export function excuseFailedRequests(): void {
  for (const { complaints } of tabs)
    complaints.splice(
      0,
      complaints.length,
      ...complaints.filter((text) => !text.startsWith("Failed to load resource")),
    );
}

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const tab = (page: Page, name: string) => page.getByRole("tab", { name }).click();
export const go = (page: Page, name: string) => page.getByRole("navigation", { name: "Main" }).getByText(name).click();
export const node = (page: Page, id: string, state?: string) =>
  page.locator(`[data-node="${id}"]${state ? `[data-state="${state}"]` : ""}`);
export const hasStatus = (page: Page, status: string) =>
  page.locator(".run-head").getByText(status, { exact: true }).waitFor();
export const sees = (page: Page, text: string | RegExp) => page.getByRole("main").getByText(text).first().waitFor();
export const looksRight = async (page: Page, name: string) => {
  const flaws = await flawsOf(page, name);
  expect.soft(flaws, `${name}: ${flaws.join("\n")}`).toEqual([]);
};

export async function ask(page: Page, request: string): Promise<void> {
  await page.getByLabel("Request", { exact: true }).fill(request);
  await page.keyboard.press("Enter");
}

/** Opens the entry of the Inbox that has this text. */
export const openEntry = (page: Page, text: string | RegExp) =>
  page.locator(".entry a", { hasText: text }).first().click();
