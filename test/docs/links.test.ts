import { existsSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { codeBlock, filesUnder, read, root } from "./pages.ts";

const pages = ["README.md", "CHANGELOG.md", ...["docs", "examples"].flatMap((folder) => filesUnder(folder, /\.md$/))];

const proseOf = (page: string): string => read(page).replace(codeBlock, "");

/** As GitHub makes them. */
const anchorsOf = (page: string): string[] =>
  [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, title = ""]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

const linksOf = (page: string): { path: string; anchor?: string }[] =>
  [
    ...proseOf(page)
      .replace(/`[^`\n]*`/g, "")
      .matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g),
  ].map(([, path, anchor]) => ({ path: path ? posix.join(posix.dirname(page), path) : page, anchor }));

const exists = (path: string): boolean => existsSync(new URL(path, root));

test.each(pages)("the links of %s resolve", (page) => {
  const broken = linksOf(page).filter(
    ({ path, anchor }) => !exists(path) || (anchor && !anchorsOf(path).includes(anchor)),
  );
  expect(broken).toEqual([]);
});

test("the README leads to every page of the manual", () => {
  const linked = linksOf("README.md").map(({ path }) => path);
  expect(filesUnder("docs", /\.md$/).filter((page) => !linked.includes(page))).toEqual([]);
});

test("every page that a message or a comment names exists", () => {
  // The planner's examples are about a user's own folder called docs.
  const sources = ["src", "scripts", "bench", "examples"]
    .flatMap((folder) => filesUnder(folder, /\.(ts|mjs|sh)$/))
    .filter((file) => !file.startsWith("src/core/planner/") && !file.startsWith("bench/files/"));
  const named = sources.flatMap((file) => read(file).match(/\bdocs\/[\w/-]+\.md\b/g) ?? []);
  expect(named).not.toEqual([]);
  expect(named.filter((page) => !exists(page))).toEqual([]);
});
