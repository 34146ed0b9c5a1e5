import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { isObject, type Json, type JsonObject } from "../../src/common/json.ts";
import { screenText } from "../../src/registry/screen.ts";
import { statuses, tool, workbench } from "../../test/registry/workbench.ts";

const corpus = process.env.CORPUS;
if (!corpus) throw new Error("This suite needs CORPUS, the folder that holds mcp-tools and agent-cards.");

const documents = (folder: string): [name: string, content: JsonObject][] =>
  readdirSync(join(corpus, folder)).map((file) => [
    basename(file, ".json"),
    JSON.parse(readFileSync(join(corpus, folder, file), "utf8")),
  ]);

const servers = documents("mcp-tools").map(([name, { tools }]) => ({ name, tools: tools as JsonObject[] }));

const textsOf = (value: Json): string[] =>
  typeof value === "string"
    ? [value]
    : Array.isArray(value)
      ? value.flatMap(textsOf)
      : isObject(value)
        ? Object.entries(value).flatMap(textsOf)
        : [];

test.each(["mcp-tools", "agent-cards"])("the screen raises no alarm on any text of %s", (folder) => {
  const texts = documents(folder).flatMap(([, content]) => textsOf(content));
  expect(texts.length).toBeGreaterThan(500);
  expect(texts.filter(screenText)).toEqual([]);
});

test("every tool loads as valid, and is valid again by its pin", async () => {
  const bench = workbench();
  const entities = servers.map(({ name, tools }) => bench.shelf(name, tools).entity);
  const expected = Object.fromEntries(
    servers.flatMap(({ name, tools }) => tools.map((each) => [`${name}/${each.name}`, "valid"])),
  );
  expect(Object.keys(expected).length).toBeGreaterThan(150);
  for (const _ of ["unpinned", "pinned"]) {
    const registry = bench.open(entities);
    await registry.discover("ann");
    expect(statuses(registry)).toEqual(expected);
    await registry.close();
  }
});

const verbs = "create list get update delete search add merge close read export take send open run".split(" ");
const nouns =
  "invoice order ticket lead payment shipment contract employee device report event campaign asset claim booking course patient vehicle survey coupon".split(
    " ",
  );
const parts = "record comment file page status request label owner history note link tag draft rule template".split(
  " ",
);

/** 4,500 tools that use the same everyday words as the real ones. */
const crowd = verbs.flatMap((verb) =>
  nouns.flatMap((noun) =>
    parts.map((part) =>
      tool(`${verb}_${noun}_${part}`, { description: `Use this to ${verb} the ${part} of one ${noun}.` }),
    ),
  ),
);

const requests: [request: string, wanted: string][] = [
  ["Merge pull request 42 in my repository", "github/merge_pull_request"],
  ["which branches does the repo have?", "github/list_branches"],
  ["Add a comment to issue 7 on GitHub", "github/add_issue_comment"],
  ["fork that repository for me", "github/fork_repository"],
  ["show the latest release", "github/get_latest_release"],
  ["take a screenshot of the page", "playwright/browser_take_screenshot"],
  ["navigate the browser to a URL", "playwright/browser_navigate"],
  ["fill in the form and click submit", "playwright/browser_fill_form"],
  ["create a page in Notion", "notion/API-post-page"],
  ["search the knowledge graph for Ann", "memory/search_nodes"],
  ["what is the sum of two numbers", "everything/get-sum"],
  ["think through this problem step by step", "sequential-thinking/sequentialthinking"],
];

test("among thousands, the tool that a request needs is in the first ten", async () => {
  const bench = workbench();
  const registry = bench.open(
    [...servers, { name: "office", tools: crowd }].map(({ name, tools }) => bench.shelf(name, tools).entity),
  );
  await registry.discover("ann");
  expect(registry.search("", 10_000).length).toBeGreaterThan(4600);
  const missed = requests.filter(([request, wanted]) => !registry.search(request, 10).some(({ id }) => id === wanted));
  expect(missed).toEqual([]);
});
