// Real Chromium, driven as a user would, with every page held to the same standard.
import { existsSync, mkdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";

function findChromium(): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  const found = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!found) throw new Error("This needs chromium on PATH, or its path in CHROMIUM.");
  return found;
}

export const launch = (): Promise<Browser> =>
  chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"], timeout: 120_000 });

export const wide = { width: 1440, height: 900 };
export const narrow = { width: 375, height: 740 };

export interface Tab {
  page: Page;
  /** Errors and warnings of the page, and its requests to any other origin. */
  complaints: string[];
}

/** `provider` is the origin of a sign-in, whose pages are not ours to judge. */
export async function openTab(
  browser: Browser,
  link: string,
  options: BrowserContextOptions = {},
  provider?: string,
): Promise<Tab> {
  const context = await browser.newContext({ viewport: wide, reducedMotion: "reduce", ...options });
  context.setDefaultTimeout(Number(process.env.BROWSER_TIMEOUT_MS ?? 90_000));
  const page = await context.newPage();
  const complaints: string[] = [];
  page.on("pageerror", (error) => complaints.push(String(error)));
  const isOurs = (): boolean => provider === undefined || !page.url().startsWith(provider);
  page.on("console", (message) => /error|warning/.test(message.type()) && isOurs() && complaints.push(message.text()));
  const isNear = (url: URL): boolean => [new URL(link).origin, provider].includes(url.origin);
  page.on("request", (request) => {
    if (!isNear(new URL(request.url())) && isOurs()) complaints.push(`Asked for ${request.url()}`);
  });
  // The provider's own pages ask for a font from the internet.
  if (provider)
    await page.route(
      (url) => !isNear(url),
      (route) => route.abort(),
    );
  await page.goto(link);
  return { page, complaints };
}

const settle = (page: Page) =>
  page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));

/**
 * What axe finds, and any sideways scrolling, in light, in dark and on a phone.
 * With SCREENSHOTS set to a folder, it keeps a picture of each there.
 */
export async function flawsOf(page: Page, name: string): Promise<string[]> {
  const flaws: string[] = [];
  const folder = process.env.SCREENSHOTS;
  if (folder) mkdirSync(folder, { recursive: true });
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  for (const look of ["narrow", "dark", "light"] as const) {
    await page.setViewportSize(look === "narrow" ? narrow : wide);
    await page.emulateMedia({ colorScheme: look === "dark" ? "dark" : "light" });
    await settle(page);
    await settle(page);
    if (folder) await page.screenshot({ path: join(folder, `${name}-${look}.png`) });
    const only = look === "dark" ? "{ runOnly: ['color-contrast', 'link-in-text-block'] }" : "{}";
    const { violations } = await page.evaluate<axe.AxeResults>(`axe.run({ ...${only}, resultTypes: ['violations'] })`);
    for (const { id, impact, nodes } of violations) flaws.push(`${look}: ${id} (${impact}) ${nodes[0]?.html}`);
    if (await page.evaluate("document.documentElement.scrollWidth > innerWidth")) flaws.push(`${look}: it overflows`);
  }
  return flaws;
}
