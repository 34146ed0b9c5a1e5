// Paging and polling.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createTestHost } from "../../src/testing/index.ts";
import { hosts, noted } from "./bench.ts";

const byCursor = { items: "output.items", next: { cursor: "output.next" } };

async function paged(pages: object, reply: (args) => unknown, more = {}) {
  const { calls, functions } = noted({ "erp/list": ["read", reply] });
  const run = await (await hosts().open({ functions })).run({
    plan: { steps: { all: { call: "erp/list", pages, ...more } } },
  });
  return { run, reads: calls.length };
}

test.each([[{ next: null }], [{ next: "" }], [{ next: [] }], [{}]])("pages end at %j", async (end) => {
  const { run, reads } = await paged(byCursor, ({ cursor = 0 }) => ({
    items: [cursor, -cursor - 1],
    ...(cursor < 2 ? { next: cursor + 1 } : end),
  }));
  expect([run.status, run.output, reads]).toEqual(["completed", [0, -1, 1, -2, 2, -3], 3]);
  expect(run.steps.all).toMatchObject({
    series: "pages",
    items: [{ args: {} }, { origins: { cursor: ["erp/list"] } }, {}],
  });
  expect(run.summary).toBe("Completed.\nDone:\n- all (erp/list)");
});

test.each([
  ["output.nextCursor", { next_cursor: "b" }, "next_cursor"],
  ["output.cursr", { cursor: "b" }, "cursor"],
  ["output.cursor", { meta: { nextPageToken: "b" } }, "output.meta.nextPageToken"],
  ["output.paging.after", { has_next: true }, "output.has_next"],
])("a first page that lacks %s, but has %j, is not passed off as the whole", async (cursor, rest, found) => {
  const { run } = await paged({ ...byCursor, next: { cursor } }, () => ({ items: [1], ...rest }));
  expect([run.status, run.steps.all.code]).toEqual(["failed", "PAGES_CURSOR"]);
  expect(run.steps.all.reason).toContain(`"${found}"`);
});

test.each([
  ["output.next", { text: "a", next_cursor: null, has_next: false, items: [{ next: 2 }] }],
  ["has(output.next) ? output.next : null", { next_sync: "tomorrow", items: [{ next: 2 }] }],
])("with %s, an only page of %j is the whole", async (cursor, page) => {
  const { run } = await paged({ ...byCursor, next: { cursor } }, () => page);
  expect([run.status, run.output]).toEqual(["completed", page.items]);
});

test("pages can be counted, keyed by their last item, and asked for within a body", async () => {
  const slice = (from: number) => [1, 2, 3].slice(from, from + 2).map((id) => ({ id }));
  const counted = await paged(
    { next: { page: "size(output) > 0 ? args.page + 1 : null" } },
    ({ page }) => slice(page * 2),
    { with: { page: 0 } },
  );
  const keyed = await paged(
    { next: { "body.after": "output[size(output) - 1].id" } },
    ({ body }) => (body.q === "x" ? slice(body.after ?? 0) : []),
    { with: { body: { q: "x" } } },
  );
  for (const { run } of [counted, keyed]) expect(run.output).toEqual([{ id: 1 }, { id: 2 }, { id: 3 }]);
});

test("pages too large to stay in the journal are joined too, and each item of an each has its own", async () => {
  const reply = ({ name, cursor = 0 }) => ({ items: [name.repeat(5000 + cursor)], next: cursor < 1 ? 1 : null });
  const { run } = await paged(byCursor, reply, { each: ["a", "b"], with: { name: "${{ item }}" } });
  expect(run.output.map((list) => list.map((text) => text[0] + text.length))).toEqual([
    ["a5000", "a5001"],
    ["b5000", "b5001"],
  ]);
});

test.each([
  ["more than max", { ...byCursor, max: 3 }, ({ cursor = 0 }) => ({ items: [1], next: cursor + 1 }), "PAGES_MAX", 3],
  ["a page that repeats", byCursor, () => ({ items: [1], next: "same" }), "PAGES_STUCK", 2],
  ["a page with no list", byCursor, () => ({ items: "none" }), "EXPRESSION_FAILED", 1],
  [
    "a page that fails",
    byCursor,
    ({ cursor }) => (cursor ? Promise.reject(new Error("down")) : { items: [1], next: 1 }),
    expect.any(String),
    2,
  ],
])("%s fails the step, which gives no part of the list", async (_, pages, reply, code, count) => {
  const { run, reads } = await paged(pages, reply);
  expect([run.status, run.steps.all.output, run.problems, reads]).toMatchObject([
    "failed",
    null,
    [{ code, step: "all" }],
    count,
  ]);
});

test("exactly max pages are a whole list", async () => {
  const { run } = await paged({ ...byCursor, max: 2 }, ({ cursor }) => ({ items: [1], next: cursor ? null : 1 }));
  expect(run.output).toEqual([1, 1]);
});

async function listening(reply: (url: string) => string | undefined) {
  const asked: string[] = [];
  const server = createServer(({ url }, response) => {
    const link = reply(url);
    response.writeHead(200, { "content-type": "application/json", ...(link && { link }) }).end(`[${asked.push(url)}]`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { asked, url: `http://127.0.0.1:${server.address().port}` };
}

async function byLink(url: string) {
  const { root, open } = hosts();
  const paths = { "/issues": { get: { operationId: "list", responses: { 200: { description: "ok" } } } } };
  writeFileSync(
    join(root, "api.json"),
    JSON.stringify({ openapi: "3.0.3", info: { title: "a", version: "1" }, paths }),
  );
  const host = await open({ apis: { api: { openapi: "api.json", url } } });
  return host.run({ plan: { steps: { all: { call: "api/list", pages: true } } } });
}

test("pages: true follows Link, absolute or relative, and keeps the query that the config gives", async () => {
  const api = await listening((url) => {
    if (url.startsWith("/issues")) return `<${api.url}/last>; rel="last", <${api.url}/repos/7?page=2,b>; rel="next"`;
    return url.includes("page=2") ? "<?page=3>; rel=next" : '</issues>; rel="first"';
  });
  expect((await byLink(`${api.url}?v=1`)).output).toEqual([1, 2, 3]);
  expect(api.asked).toEqual(["/issues?v=1", "/repos/7?page=2,b&v=1", "/repos/7?page=3&v=1"]);
});

test("a Link to another origin is not followed", async () => {
  const other = await listening(() => undefined);
  const run = await byLink((await listening(() => `<${other.url}/issues>; rel="next"`)).url);
  expect([run.status, run.problems[0].code, other.asked]).toEqual(["failed", "PAGES_ORIGIN", []]);
});

async function polled(readyAt: number) {
  let reads = 0;
  const { functions } = noted({ "hr/job": ["read", () => ({ status: ++reads >= readyAt ? "ready" : "busy" })] });
  const host = await createTestHost({ functions, now: "2030-01-01T00:00:00Z" });
  onTestFinished(() => host.close());
  const ready = { call: "hr/job", until: "output.status == 'ready'", every: "20h", timeout: "2d" };
  const first = await host.run({ plan: { steps: { ready } } });
  expect(first).toMatchObject({
    status: "waiting",
    waiting: [{ kind: "timer", step: "ready", expires: "2030-01-01T20:00:00.000Z" }],
  });
  await host.advance("3d");
  return {
    run: await host.show(first.run),
    hours: host.calls.map(({ at }) => (at - Date.parse("2030-01-01")) / 3_600_000),
  };
}

test("a poll reads at its pace, and gives its last result", async () => {
  const { run, hours } = await polled(3);
  expect([run.status, run.output, hours]).toEqual(["completed", { status: "ready" }, [0, 20, 40]]);
});

test("a poll reads once more at its timeout, and then fails", async () => {
  const { run, hours } = await polled(9);
  expect([run.status, run.problems[0].code, hours]).toEqual(["failed", "UNTIL_TIMEOUT", [0, 20, 40, 48]]);
});
