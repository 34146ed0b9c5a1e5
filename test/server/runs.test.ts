import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { until } from "../support/cli.ts";
import { collect, eventsOf, type Office, officeProject, type Serving, serve, step, tokens } from "./serving.ts";

let office: Office;
let server: Serving;
let cleanUp: () => Promise<void>;

beforeAll(async () => {
  office = officeProject({}, (work) => {
    cleanUp = work as typeof cleanUp;
  });
  server = await serve(office);
});
afterAll(() => cleanUp());

const timesPaid = (amount: number) => office.paid().filter((paid) => paid === amount).length;

describe("starting", () => {
  test.each([
    [{ request: "Pay $11" }, 11],
    [{ playbook: "pay", inputs: { amount: 12 } }, 12],
    [step("desk/pay", { amount: 13 }), 13],
  ])("%j runs to its end", async (asked, amount) => {
    const { status, headers, body } = await server.bob.post("/api/runs", asked);
    expect(status).toBe(202);
    expect(headers.get("Location")).toBe(`/api/runs/${body.run}`);
    expect(await server.bob.reaches(body.run, "completed")).toMatchObject({ user: "bob", problems: [] });
    expect(timesPaid(amount)).toBe(1);
  });

  test("the reply does not wait for the run, which the command line can already show", async () => {
    const run = await server.bob.start(step("desk/hold", { until: "open-1" }));
    expect((await office.cli(["show", run, "--json"])).json).toMatchObject({ run, status: "running" });
    office.write("open-1", "");
    await server.bob.reaches(run, "completed");
  });

  test("twenty requests with one key, all at once, pay once", async () => {
    const send = () => server.bob.post("/api/runs", step("desk/pay", { amount: 14 }), { "Idempotency-Key": "k" });
    const replies = await Promise.all(Array.from({ length: 20 }, send));
    expect(replies.map(({ status }) => status).sort()).toEqual([...Array(19).fill(200), 202]);
    expect(new Set(replies.map(({ body }) => body.run)).size).toBe(1);
    await server.bob.reaches(replies[0]?.body.run, "completed");
    expect(timesPaid(14)).toBe(1);
  });

  test("a key is one user's, and for one request", async () => {
    const key = { "Idempotency-Key": "shared" };
    const bobs = await server.bob.post("/api/runs", step("desk/echo", { a: 1, b: 2 }), key);
    expect((await server.bob.post("/api/runs", step("desk/echo", { b: 2, a: 1 }), key)).body.run).toBe(bobs.body.run);
    expect(await server.bob.post("/api/runs", step("desk/echo"), key)).toMatchObject({
      status: 409,
      code: "KEY_REUSED",
    });
    expect(await server.ann.post("/api/runs", step("desk/echo"), key)).toMatchObject({ status: 202 });
  });

  test("a dry run sends nothing, and has an outline", async () => {
    const run = await server.bob.start({ request: "pay 15", dryRun: true });
    await server.bob.reaches(run, "completed");
    expect(timesPaid(15)).toBe(0);
    const { steps } = (await server.bob.get(`/api/runs/${run}/outline`)).body;
    expect(steps).toContainEqual({ id: "note", call: "desk/echo", needs: ["pay"], after: [] });
  });

  test.each([
    ["{", "BODY_SYNTAX"],
    ["[]", "BODY_INVALID"],
    ["", "BODY_INVALID"],
    [{ request: 5 }, "BODY_INVALID"],
    [{ request: "pay 1", playbook: "pay" }, "BODY_INVALID"],
    [{ request: " " }, "USAGE"],
    [{ request: "pay 1", user: "ann" }, "BODY_UNKNOWN_KEY"],
    [{ playbook: "pey" }, "PLAYBOOK_UNKNOWN"],
    [{ playbook: "pay", inputs: { amount: "lots" } }, "INPUT_INVALID"],
    [{ plan: { steps: { a: { call: "desk/echo", needs: ["a"] } } } }, "PLAN_CYCLE"],
    [{ plan: { mcpServers: {}, steps: { a: { call: "desk/echo" } } } }, "PLAN_UNKNOWN_KEY"],
    [`{"plan":${"[".repeat(50_000)}${"]".repeat(50_000)}}`, "LIMIT_NESTING"],
  ])("bad body %# is refused with a cause and a remedy, and starts nothing", async (body, code) => {
    const { status, body: reply } = await server.local.post("/api/runs", body);
    expect(status).toBe(400);
    expect(reply.problems[0]).toMatchObject({ code, cause: expect.any(String), remedy: expect.any(String) });
    expect((await server.local.get("/api/runs")).body.runs.filter(({ user }) => user === "local")).toEqual([]);
  });

  test("a body that is not UTF-8 is refused, and not read with losses", async () => {
    const body = Buffer.from('{"request":"café"}', "latin1");
    const headers = { Authorization: `Bearer ${tokens.local}` };
    const reply = await fetch(`${server.url}/api/runs`, { method: "POST", body, headers });
    expect([reply.status, await reply.text()]).toEqual([400, expect.stringContaining("not UTF-8")]);
  });

  test("a plan can call only what is configured, and within the caller's scopes", async () => {
    expect((await server.local.post("/api/runs", step("elsewhere/tool"))).status).toBe(400);
    const run = await server.cy.start(step("desk/pay", { amount: 16 }));
    expect((await server.cy.reaches(run, "declined")).problems[0].code).toBe("POLICY_SCOPE");
    expect(timesPaid(16)).toBe(0);
  });
});

describe("who sees what", () => {
  test("another user's run does not exist", async () => {
    const run = await server.bob.start({ request: "pay" });
    await server.bob.reaches(run, "waiting");
    const path = `/api/runs/${run}`;
    const replies = await Promise.all([
      ...["", "?at=0", "/events", "/outline"].map((tail) => server.ann.get(path + tail)),
      server.ann.get(`/api/runs?before=${run}`),
      server.ann.post(`${path}/answers`, { wait: "w1", value: 1 }),
      server.ann.post(`${path}/cancel`),
    ]);
    expect(replies.map(({ status, code }) => `${status} ${code}`)).toEqual(Array(7).fill("404 RUN_UNKNOWN"));
    for (const list of ["/api/runs", "/api/runs?view=summary", "/api/inbox"]) {
      expect(JSON.stringify((await server.ann.get(list)).body)).not.toContain(run);
      expect(JSON.stringify((await server.local.get(list)).body)).toContain(run);
    }
    expect((await server.bob.post(`${path}/cancel`)).status).toBe(200);
    await server.bob.reaches(run, "canceled");
  });

  test("an approver sees the approval and nothing else, and only she can give it", async () => {
    const run = await server.bob.start({ request: "pay 500" });
    const path = `/api/runs/${run}`;
    const [wait] = (await server.bob.reaches(run, "waiting")).waiting;
    const yes = { wait: wait.id, value: "yes" };
    expect((await server.bob.get("/api/inbox")).body.waiting).toMatchObject([{ run, answerable: false }]);
    expect((await server.ann.get("/api/inbox")).body.waiting).toEqual([
      { ...wait, run, user: "bob", answerable: true, opened: expect.any(String) },
    ]);
    const { body: seen } = await server.ann.get(path);
    expect(seen).toMatchObject({ waiting: [{ args: { amount: 500 } }] });
    expect(JSON.stringify(seen)).not.toMatch(/pay 500|rates"/);
    expect((await server.ann.get("/api/runs")).body.runs).toContainEqual(seen);
    expect((await server.ann.get(`${path}/events`)).status).toBe(404);
    expect((await server.ann.post(`${path}/cancel`)).status).toBe(403);
    expect((await server.cy.get(path)).status).toBe(404);
    for (const user of [server.bob, server.local]) expect((await user.post(`${path}/answers`, yes)).status).toBe(403);
    expect((await server.ann.post(`${path}/answers`, { ...yes, value: "maybe" })).code).toBe("ANSWER_INVALID");
    expect(timesPaid(500)).toBe(0);

    const answers = await Promise.all([1, 2, 3].map(() => server.ann.post(`${path}/answers`, yes)));
    const taken = answers.filter(({ status }) => status === 200);
    expect(taken).toHaveLength(1);
    expect(taken[0]?.body.steps).toEqual({});
    await server.bob.reaches(run, "completed");
    expect(timesPaid(500)).toBe(1);
    expect((await server.ann.get("/api/inbox")).body.waiting).toEqual([]);
    expect(await server.bob.post(`${path}/answers`, yes)).toMatchObject({ status: 409, code: "WAIT_CLOSED" });
  });

  test("the Registry shows a user their scopes, and only the local user can trust", async () => {
    expect((await server.cy.get("/api/registry")).body.capabilities.map(({ id }) => id)).toEqual(["desk/echo"]);
    expect((await server.ann.post("/api/registry/trust", { target: "desk" })).status).toBe(403);
  });
});

describe("following", () => {
  test("a stream that is cut resumes with nothing lost or repeated, and ends with the run", async () => {
    const run = await server.bob.start(step("desk/hold", { until: "open-2" }));
    const open = async (headers = {}) => eventsOf(await server.bob.raw(`/api/runs/${run}/events`, { headers }));
    const early = await collect(await open(), ({ event }) => event === "progress");
    expect(early.at(-1)?.data).toMatchObject({ step: "only", message: "On hold" });
    const before = early.filter(({ id }) => id);
    const resumed = await open({ "Last-Event-ID": before.at(-1)?.id });
    office.write("open-2", "");
    const all = [...before, ...(await collect(resumed)).filter(({ id }) => id)];
    expect(all.map(({ id }) => Number(id))).toEqual([...all.keys()]);
    expect(all).toEqual(await collect(await open()));
    expect(all.at(-1)?.data).toMatchObject({ status: "completed", moves: [{ step: "only", state: "COMPLETED" }] });
    const past = (id = "") => server.bob.get(`/api/runs/${run}/events`, { "Last-Event-ID": id });
    expect((await past(all.at(-1)?.id)).status).toBe(204);
    expect((await past("soon")).status).toBe(400);
  });

  test("a journal longer than one read streams whole, and can be read as it stood", async () => {
    const each = Array.from({ length: 150 }, (_, index) => index);
    const run = await server.bob.start({
      plan: { steps: { all: { call: "desk/echo", each, with: { n: "${{ item }}" } } } },
    });
    const events = (await collect(eventsOf(await server.bob.raw(`/api/runs/${run}/events`)))).map(({ data }) => data);
    const done = events.filter(({ type }) => type === "returned");
    expect(done).toHaveLength(150);
    const { body } = await server.bob.get(`/api/runs/${run}?at=${done[99].seq}`);
    expect(body.status).toBe("running");
    expect(body.steps.all.items.filter(({ state }) => state === "COMPLETED")).toHaveLength(100);
  });

  test("an answer given on the command line reaches an open stream", async () => {
    const run = await server.bob.start({ request: "pay" });
    await server.bob.reaches(run, "waiting");
    const events = collect(eventsOf(await server.bob.raw(`/api/runs/${run}/events`)));
    expect((await office.cli(["answer", run, "w1", "17"])).code).toBe(0);
    expect((await events).at(-1)?.data.status).toBe("completed");
    expect(timesPaid(17)).toBe(1);
  });

  test("one step can be canceled while it is in flight", async () => {
    const steps = {
      slow: { call: "desk/hold", with: { until: "never" }, optional: true },
      quick: { call: "desk/echo" },
    };
    const run = await server.bob.start({ plan: { steps } });
    await until(async () => (await server.bob.get(`/api/runs/${run}`)).body.steps.slow?.state === "IN_PROGRESS");
    expect((await server.bob.post(`/api/runs/${run}/cancel`, { step: "slo" })).code).toBe("STEP_UNKNOWN");
    await server.bob.post(`/api/runs/${run}/cancel`, { step: "slow" });
    await collect(eventsOf(await server.bob.raw(`/api/runs/${run}/events`)));
    const { body } = await server.bob.get(`/api/runs/${run}`);
    expect(body.steps).toMatchObject({ slow: { state: "CANCELED" }, quick: { state: "COMPLETED" } });
  });

  test("pages list each run once, newest first", async () => {
    const started = [];
    for (let count = 0; count < 5; count++) started.unshift(await server.cy.start(step("desk/echo")));
    const listed = [];
    for (let tail = ""; tail !== "&before=undefined"; ) {
      const { runs, next } = (await server.cy.get(`/api/runs?limit=2&view=summary${tail}`)).body;
      listed.push(...runs.map(({ run }) => run));
      tail = `&before=${next}`;
    }
    expect(listed.slice(0, 5)).toEqual(started);
    expect(listed).toEqual((await server.cy.get("/api/runs")).body.runs.map(({ run }) => run));
    expect((await server.cy.get("/api/runs?limit=0")).status).toBe(400);
  });
});
