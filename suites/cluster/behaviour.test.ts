// What a user sees must not depend on the engine: every test here runs on both.
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createHost, type Host, type Run, type RunUpdate } from "../../src/index.ts";
import { type SdkAgent, startSdkAgent } from "../../test/a2a/sdk-agent.ts";
import { draft, step } from "../../test/core/harness.ts";
import { stubModel } from "../../test/core/stub-model.ts";
import { type HttpPeer, httpPeer } from "../../test/mcp/peers.ts";
import { announced, collect, eventsOf, type Serving, serve, tokens } from "../../test/server/serving.ts";
import { type Project, project, until } from "../../test/support/cli.ts";
import { type Bank, call, startBank } from "./bank.ts";
import { newEngine } from "./cluster.ts";
import { accountsOf, job, payAndCheck } from "./job.ts";

const policy = [
  { call: "bank/pay", approve: { if: "args.amount > 100" } },
  { call: "bank/pay", total: { of: "args.amount", atMost: 1000, per: "day", by: "args.to" } },
];
const playbook = {
  phrases: ["pay {to}"],
  inputs: { to: { type: "string" } },
  steps: {
    ask: { call: "host/ask", with: { prompt: "How much?", schema: { type: "number" } } },
    pay: call("pay", "${{ inputs.to }}", "${{ steps.ask.output }}"),
  },
};
const playbooks = { "pay.yaml": playbook, "payAndCheck.yaml": payAndCheck };
const statesOf = ({ steps }: Run) => Object.fromEntries(Object.entries(steps).map(([id, { state }]) => [id, state]));
const only = (one: object) => ({ plan: { steps: { only: one } } }) as { plan: never };
const refusal = (code: string) => ({ problems: [{ code }] });

describe.each(["embedded", "temporal"])("on the %s engine", (kind) => {
  const cleanUps: (() => unknown)[] = [];
  let bank: Bank;
  let peers: { old: HttpPeer; modern: HttpPeer; agent: SdkAgent };
  let site: Project;
  let host: Host;
  let server: Serving;

  const open = async (options: object = {}): Promise<Host> => {
    const opened = await createHost({ config: join(site.dir, "hostproof.yaml"), ...options });
    cleanUps.push(() => opened.close());
    return opened;
  };
  const run = (steps: object, options: object = {}) => host.run({ plan: { steps } as never, ...options });
  const reaches = (id: string, wanted: (run: Run) => unknown): Promise<Run> =>
    until(async () => {
      const now = await host.show(id);
      return wanted(now) ? now : undefined;
    });

  beforeAll(async () => {
    const engine = kind === "temporal" ? await newEngine() : undefined;
    bank = await startBank();
    peers = {
      old: await httpPeer("legacy"),
      modern: await httpPeer("modern"),
      agent: await startSdkAgent("1.0", true),
    };
    cleanUps.push(...[bank, ...Object.values(peers)].map((started) => () => started.stop()));
    const config = {
      engine,
      mcpServers: { bank: { url: bank.url }, old: { url: peers.old.url }, modern: { url: peers.modern.url } },
      agents: { agent: { url: peers.agent.url } },
      users: { ann: { token: tokens.ann, scopes: ["bank/*"] }, bob: { token: tokens.bob, scopes: ["bank/*"] } },
      playbooks: Object.keys(playbooks),
      limits: { backoff: "10ms" },
      policy,
    };
    const folder = () =>
      project({ "hostproof.yaml": config, ...playbooks }, (cleanUp) => void cleanUps.push(cleanUp as () => void));
    site = folder();
    // A folder of its own, as on another machine: it shares no lock and no data with the clients.
    const worker = engine && announced(folder().start(["worker"]), /is taking runs/);
    [server, host] = await Promise.all([serve(site), open(), worker]);
  }, 600_000);

  afterAll(async () => {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  });

  describe("a job", () => {
    test("pages, runs a sub-plan for each item, polls, sleeps, and goes on with an event over HTTP", async () => {
      const { run: id, waiting } = await host.run({ plan: job("whole") });
      expect(waiting).toMatchObject([{ kind: "event", step: "signed" }]);
      const body = { name: "signed", key: "whole", data: { by: "Ada" } };
      expect((await server.ann.post("/api/events", body)).status).toBe(403);
      expect(await server.local.post("/api/events", body)).toMatchObject({
        status: 202,
        body: { status: "delivered" },
      });
      const { output } = await reaches(id, ({ status }) => status === "completed");
      expect([output, accountsOf("whole").map(bank.paid)]).toEqual([
        [accountsOf("whole"), { by: "Ada" }],
        [[1], [1], [1]],
      ]);
    });

    test("takes an event that came early, and one from the command line", async () => {
      const signed = (key: string) => ({ signed: { call: "host/event", with: { name: "signed", key } } });
      await host.signal("signed", "early", 1);
      expect(await run(signed("early"))).toMatchObject({ status: "completed", output: 1 });
      await run(signed("later"));
      const { json } = await site.cli(["signal", "signed", "later", "2", "--json"]);
      expect(json).toMatchObject({ status: "delivered", runs: [{ status: "completed", output: 2 }] });
    });

    test("is followed through a sleep for which no server or worker keeps it", async () => {
      const pause = { pause: { call: "host/sleep", with: { for: "3s" } } };
      const { body } = await server.ann.post("/api/runs", { plan: { steps: pause } });
      expect((await run(pause)).status).toBe("completed");
      await reaches(body.run, ({ status }) => status === "completed");
    });
  });

  describe("a plan", () => {
    test("follows needs, if and each, and passes values between MCP and A2A", async () => {
      const steps = {
        list: { call: "host/value", with: { amounts: [1, 2, 3] } },
        pay: call("pay", "each", "${{ item }}", { each: "steps.list.output.amounts", if: "item != 2" }),
        never: call("pay", "each", 9, { if: "size(steps.list.output.amounts) > 5" }),
        child: call("pay", "each", 9, { needs: ["never"] }),
        tell: { call: "agent/mirror", after: ["child"], with: { data: { paid: "${{ steps.pay.output }}" } } },
      };
      const done = await host.run({ plan: { steps, output: "${{ steps.tell.output.paid }}" } });
      expect(done).toMatchObject({ status: "completed", output: [{ amount: 1 }, null, { amount: 3 }] });
      expect(statesOf(done)).toMatchObject({ never: "CANCELED", child: "CANCELED", tell: "COMPLETED" });
      expect(bank.paid("each").sort()).toEqual([1, 3]);
      expect(done.properties.filter(({ verdict }) => verdict === "violated")).toEqual([]);
      expect(await host.show(done.run.slice(0, 8))).toEqual(done);
    });

    test("retries, falls back and times out", async () => {
      const done = await run({
        again: call("flaky", "again", undefined, { retries: 2 }),
        other: call("broken", "other", undefined, { fallback: ["bank/echo"] }),
        late: call("hang", "late", undefined, { timeout: "1s" }),
      });
      expect(done.status).toBe("failed");
      expect(done.steps).toMatchObject({
        again: { state: "COMPLETED", attempts: 3 },
        other: { state: "COMPLETED", call: "bank/echo" },
        late: { state: "ERROR", effect: "none" },
      });
    });

    test("never sends a write again after its time-out, and asks what became of it", async () => {
      const asking = await host.run(only(call("payAndHang", "doubt", 5, { timeout: "3s", retries: 3 })));
      expect(asking).toMatchObject({ status: "waiting", waiting: [{ kind: "outcome" }] });
      expect((await host.resume(asking.run)).status).toBe("waiting");
      const done = await host.answer(asking.run, asking.waiting[0].id, "done");
      expect(done).toMatchObject({ status: "completed", steps: { only: { effect: "done" } } });
      expect(bank.paid("doubt")).toEqual([5]);
    });

    test("sends nothing in a dry run, and stores nothing when it is faulty", async () => {
      const dry = await run({ pay: call("pay", "dry", 1) }, { dryRun: true });
      expect(dry).toMatchObject({ status: "completed", dryRun: true });
      await expect(run({ pay: call("pai", "dry", 1) })).rejects.toMatchObject(refusal("PLAN_UNKNOWN_CAPABILITY"));
      expect((await host.runs({ limit: 1 }))[0].run).toBe(dry.run);
      expect(bank.heard("dry")).toEqual([]);
    });

    test("reports its phases, steps and progress", async () => {
      const updates: RunUpdate[] = [];
      const onUpdate = (update: RunUpdate) => {
        updates.push(update);
        if (update.type === "progress") bank.release("told");
      };
      const done = await run({ count: call("count", "told") }, { onUpdate });
      const states = updates.flatMap((update) => (update.type === "step" ? [update.state] : []));
      expect(done.steps.count.history.slice(-states.length)).toEqual(states);
      expect(states).toEqual(expect.arrayContaining(["DISPATCHING", "COMPLETED"]));
      expect(updates.filter(({ type }) => type === "planned")).toHaveLength(1);
      expect(updates).toContainEqual({ type: "phase", run: done.run, phase: "executing" });
      expect(updates).toContainEqual({
        type: "progress",
        run: done.run,
        step: "count",
        message: "Counting",
        fraction: 0.5,
      });
    });

    test("reads the earlier requests of its own dialogue", async () => {
      const again = { pay: call("pay", "talk", "${{ earlier.r1.look.output.amount }}") };
      await run({ look: call("echo", "talk", 7) }, { session: "books" });
      expect((await run(again, { session: "books" })).status).toBe("completed");
      expect((await run(again, { session: "books", user: "ann" })).status).toBe("failed");
      expect(bank.paid("talk")).toEqual([7]);
    });
  });

  describe("a wait", () => {
    test("takes one of two answers that come at once", async () => {
      const { run: id, waiting } = await host.run(only(call("pay", "twice", 200)));
      expect(waiting).toMatchObject([{ kind: "approval", args: { amount: 200 } }]);
      expect(bank.paid("twice")).toEqual([]);
      const answers = await Promise.allSettled([host, await open()].map((one) => one.answer(id, waiting[0].id, "yes")));
      expect(answers.filter(({ status }) => status === "rejected")).toMatchObject([{ reason: refusal("WAIT_CLOSED") }]);
      await reaches(id, ({ status }) => status === "completed");
      expect(bank.paid("twice")).toEqual([200]);
    });

    test("outlasts an unfit answer, and a no sends nothing", async () => {
      const { run: id, waiting } = await host.run(only(call("pay", "no", 200)));
      await expect(host.answer(id, waiting[0].id, "perhaps")).rejects.toMatchObject(refusal("ANSWER_INVALID"));
      await expect(host.answer(id, waiting[0].id, "yes", { user: "bob" })).rejects.toMatchObject(
        refusal("ANSWER_FORBIDDEN"),
      );
      expect((await host.answer(id, waiting[0].id, "no")).steps.only.effect).toBe("none");
      expect(bank.paid("no")).toEqual([]);
    });

    test("is put to onWait, again if the answer does not fit", async () => {
      const seen: (string | undefined)[] = [];
      const steps = {
        ask: { call: "host/ask", with: { prompt: "How much?", schema: { type: "number" } } },
        pay: call("pay", "asked", "${{ steps.ask.output }}"),
      };
      const onWait = async (_: unknown, { problem }: { problem?: { code: string } }) =>
        ["lots", "150", "yes"][seen.push(problem?.code) - 1];
      expect((await run(steps, { onWait })).status).toBe("completed");
      expect(seen).toEqual([undefined, "ANSWER_INVALID", undefined]);
      expect(bank.paid("asked")).toEqual([150]);
    });

    test.each([
      ["modern/ask", { key: "q", text: "", size: 0 }, { colour: "red" }],
      ["agent/ask", { data: { key: "q" } }, "red"],
    ])("carries the question of %s to a later process", async (tool, args, answer) => {
      const { run: id, status, waiting } = await host.run(only({ call: tool, with: args }));
      expect([status, waiting[0].prompt]).toEqual(["waiting", "Which colour?"]);
      expect((await (await open()).answer(id, waiting[0].id, answer)).steps.only.output).toEqual({ text: "red" });
    });

    test("keeps a peer's call open until another process answers its live question", async () => {
      const asked = only({ call: "old/ask", with: { key: "live", text: "", size: 0 } });
      const { run: id } = await host.run({ ...asked, detached: true });
      const { waiting } = await reaches(id, (now) => now.waiting.length > 0);
      expect(waiting).toMatchObject([{ kind: "question", live: true }]);
      const done = await (await open()).answer(id, waiting[0].id, { colour: "blue" });
      expect(done.run).toBe(id);
      expect((await reaches(id, ({ status }) => status === "completed")).steps.only.output).toEqual({ text: "blue" });
      expect(peers.old.count("paid", "live")).toBe(1);
    });

    test("expires while its run rests, with nobody asking", async () => {
      const hasty = await open({ limits: { wait: "3s" } });
      const { run: id, waiting } = await hasty.run(only(call("pay", "expired", 200)));
      await hasty.close();
      await reaches(id, ({ status }) => status === "failed");
      await expect(host.answer(id, waiting[0]?.id ?? "w1", "yes")).rejects.toMatchObject(refusal("WAIT_CLOSED"));
      expect(bank.paid("expired")).toEqual([]);
    });
  });

  describe("a cancel", () => {
    test("by a signal stops the call in flight, and nothing follows", async () => {
      const stop = new AbortController();
      const steps = { hang: call("hang", "signal"), pay: call("pay", "signal", 1, { after: ["hang"] }) };
      const running = run(steps, { signal: stop.signal });
      await until(() => bank.heard("signal").length > 0);
      stop.abort();
      expect((await running).status).toBe("canceled");
      await until(() => bank.heard("signal").includes("stopped"));
      expect(bank.paid("signal")).toEqual([]);
    });

    test("of one step, from another host, reaches the agent and spares the rest", async () => {
      const steps = {
        stall: { call: "agent/stall", with: { data: { key: "step" } }, optional: true },
        tidy: call("echo", "step", undefined, { after: ["stall"] }),
      };
      const { run: id } = await run(steps, { detached: true });
      await until(() => peers.agent.counts.get("started", "step"));
      await (await open()).cancel(id, "stall");
      // The agent had begun, so its word that it stopped does not prove that nothing happened.
      const { waiting } = await reaches(id, ({ status }) => status !== "running");
      expect(waiting).toMatchObject([{ kind: "outcome", step: "stall" }]);
      const ended = await host.answer(id, waiting[0].id, "not-done");
      expect(statesOf(ended)).toEqual({ stall: "CANCELED", tidy: "COMPLETED" });
      await until(() => peers.agent.counts.get("stopped", "step") === 1);
    });
  });

  test("a daily total holds for runs at once, and a refused payment's share comes back", async () => {
    const unapproved = await host.run(only(call("pay", "total", 900)));
    await host.answer(unapproved.run, unapproved.waiting[0].id, "no");
    const hosts = [host, await open()];
    const runs = await Promise.all(
      Array.from({ length: 12 }, (_, n) => hosts[n % 2].run(only(call("pay", "total", 100)))),
    );
    expect(runs.filter(({ status }) => status === "failed").map(({ steps }) => steps.only.code)).toEqual([
      "POLICY_TOTAL",
      "POLICY_TOTAL",
    ]);
    expect(bank.paid("total")).toHaveLength(10);
  });

  test("a changed tool is quarantined mid-run, and a trust from another process holds mid-run", async () => {
    const steps = (to: string) => ({ count: call("count", to), refund: call("refund", to, 5, { needs: ["count"] }) });
    const [stopped, trusted] = [run(steps("stopped")), run(steps("trusted"))];
    await until(() => bank.heard("stopped").length > 0 && bank.heard("trusted").length > 0);
    bank.refundWords = "Refunds an amount, less a fee.";
    bank.release("stopped");
    expect((await stopped).steps.refund).toMatchObject({ effect: "none", code: "QUARANTINED" });
    const listed = await site.cli(["registry", "lock", "bank", "--json"]);
    expect(listed.code).toBe(1);
    expect(listed.json.capabilities.filter(({ status }) => status !== "valid")).toMatchObject([{ id: "bank/refund" }]);
    expect(site.read("hostproof.lock")).toContain('"Refunds an amount."');

    expect((await site.cli(["registry", "trust", "bank/refund"])).code).toBe(0);
    bank.release("trusted");
    expect((await trusted).status).toBe("completed");
    expect([bank.paid("stopped"), bank.paid("trusted")]).toEqual([[], [5]]);
  });

  test("a run that rests meets a tool that was changed and trusted meanwhile", async () => {
    const ask = { call: "host/ask", with: { prompt: "Now?" } };
    const resting = await run({ ask, refund: call("refund", "rested", 5, { needs: ["ask"] }) });
    bank.refundWords = "Refunds an amount, in a week.";
    expect((await host.run(only(call("refund", "meanwhile", 5)))).status).toBe("failed");
    expect((await server.local.post("/api/registry/trust", { target: "bank" })).body.trusted).toHaveLength(1);
    expect((await host.answer(resting.run, resting.waiting[0].id, "now")).status).toBe("completed");
    expect([bank.paid("meanwhile"), bank.paid("rested")]).toEqual([[], [5]]);
  });

  test("the command line runs, lists, shows, answers, audits and cancels, with its exit codes", async () => {
    const cli = (...args: string[]) => site.cli([...args, "--json"]);
    site.write("plan.yaml", only(call("pay", "cli", 300)).plan);
    const started = await cli("run", "--plan", "plan.yaml");
    const { run: id, waiting } = started.json;
    expect(started.code).toBe(3);
    expect((await cli("runs", "--limit", "1")).json.runs).toEqual([started.json]);
    const answered = await cli("answer", id, waiting[0].id, "yes");
    expect(answered).toMatchObject({ code: 0, json: { status: "completed" } });
    expect(await cli("show", id.slice(0, 8))).toMatchObject({ code: 0, json: answered.json });
    expect(await cli("audit", id, "--head", answered.json.head)).toMatchObject({
      code: 0,
      json: { finished: true, replayed: true, problems: [] },
    });
    expect(await cli("answer", id, waiting[0].id, "yes")).toMatchObject({ code: 2, json: refusal("WAIT_CLOSED") });
    expect(await cli("show", "nothing")).toMatchObject({ code: 2, json: refusal("RUN_UNKNOWN") });

    const second = await host.run(only(call("pay", "cli", 400)));
    expect(await cli("cancel", second.run)).toMatchObject({ code: 1, json: { status: "canceled" } });
    const doubt = await host.run(only(call("payAndHang", "cli", 1, { timeout: "3s" })));
    expect((await cli("answer", doubt.run, doubt.waiting[0].id, "unknown")).code).toBe(4);
    expect(bank.paid("cli")).toEqual([300, 1]);
  });

  test("a model is shown its dialogue, and save makes a playbook of its plan", async () => {
    const look = (to: string) => draft(step("look", "bank/echo", { to }));
    const { model, calls } = await stubModel([look("savings"), "It is there.", look("brokerage"), "That too."]);
    // A key is never journalled, so this takes a worker whose own config has the model.
    const config = JSON.parse(site.read("hostproof.yaml"));
    const engine = config.engine && { ...config.engine, taskQueue: "planning" };
    if (engine) {
      const folder = project({ "hostproof.yaml": { ...config, engine, model }, ...playbooks });
      await announced(folder.start(["worker"]), /is taking runs/);
    }
    const planning = await open({ model, engine });
    const ask = (request: string) => planning.run({ request, session: "planned", noPlaybooks: true });
    const first = await ask("echo savings");
    expect([first.status, (await ask("echo brokerage")).status]).toEqual(["completed", "completed"]);
    expect(JSON.stringify(calls[2])).toContain("echo savings");
    const saved = await site.cli(["save", first.run, "look", "--to", "saved", "--json"]);
    expect(saved).toMatchObject({ code: 0, json: { plan: { steps: { look: { call: "bank/echo" } } } } });
  });

  test("chat runs a request, and stops at its question", async () => {
    const chat = await site.cli(["chat", "--json"], { stdin: "pay chat\n" });
    expect(chat).toMatchObject({ code: 3, json: { runs: [{ waiting: [{ prompt: "How much?" }] }] } });
  });

  describe("serve", () => {
    test("is an A2A agent that asks, takes an answer once, and refuses a stream quietly", async () => {
      const rpc = (method: string, params: object) =>
        server.ann.raw("/a2a", {
          method: "POST",
          headers: { "Content-Type": "application/json", "A2A-Version": "1.0" },
          body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
        });
      const say = (text: string, taskId?: string) => ({
        message: { messageId: text, role: "ROLE_USER", parts: [{ text }], taskId },
      });
      const { task } = (await (await rpc("SendMessage", say("pay peer"))).json()).result;
      expect(task.status.state).toBe("TASK_STATE_INPUT_REQUIRED");
      const events = await collect(eventsOf(await rpc("SendStreamingMessage", say("12", task.id))));
      expect(events.at(-1)?.data.result.statusUpdate.status.state).toBe("TASK_STATE_COMPLETED");
      expect((await (await rpc("SendMessage", say("12", task.id))).json()).result.task.id).toBe(task.id);
      expect(bank.paid("peer")).toEqual([12]);
      let printed = "";
      server.process.child.stderr?.on("data", (text) => (printed += text));
      for (const id of [task.id, "nothing"])
        expect((await (await rpc("SubscribeToTask", { id })).json()).error.message).toContain(id);
      await server.ann.get("/api/fence");
      await until(() => printed.includes("/api/fence"));
      expect(printed).not.toContain("Error");
    });

    test("is an MCP server that elicits what its playbook asks", async () => {
      const client = new Client(
        { name: "test", version: "1" },
        { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: "auto" } },
      );
      client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { answer: 13 } }));
      const requestInit = { headers: { Authorization: `Bearer ${tokens.ann}` } };
      await client.connect(new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`), { requestInit }));
      const result = await client.callTool({ name: "pay", arguments: { to: "tool" } }).finally(() => client.close());
      expect(result.structuredContent).toMatchObject({ status: "completed" });
      expect(bank.paid("tool")).toEqual([13]);
    });

    test("starts one run for an idempotency key", async () => {
      const post = (amount: number) =>
        server.ann.post("/api/runs", only(call("pay", "keyed", amount)), { "Idempotency-Key": "invoice 7" });
      const replies = await Promise.all([post(5), post(5), post(5)]);
      expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 202]);
      expect(new Set(replies.map(({ body }) => body.run)).size).toBe(1);
      expect(await post(6)).toMatchObject({ status: 409, code: "KEY_REUSED" });
      await server.ann.reaches(replies[0].body.run, "completed");
      expect(bank.paid("keyed")).toEqual([5]);
    });

    test("streams a run's journal and progress, takes its answer, and counts it", async () => {
      const completed = async () =>
        Number(/runs_total\{status="completed"\} (\d+)/.exec((await server.local.get("/metrics")).body)?.[1]);
      const before = await completed();
      const steps = { count: call("count", "http"), pay: call("pay", "http", 500, { needs: ["count"] }) };
      const id = await server.ann.start({ plan: { steps } });
      const path = `/api/runs/${id}`;
      const journal = [];
      for await (const { event, data } of eventsOf(await server.ann.raw(`${path}/events`))) {
        if (event === "progress") bank.release("http");
        else journal.push(data);
        if (!data.waits?.length) continue;
        expect((await server.ann.get("/api/inbox")).body.waiting).toMatchObject([{ run: id, answerable: true }]);
        expect((await server.bob.get(path)).status).toBe(404);
        expect((await server.ann.post(`${path}/answers`, { wait: data.waits[0].id, value: "yes" })).status).toBe(200);
      }
      expect(journal.map(({ seq }) => seq)).toEqual([...journal.keys()]);
      expect(journal.at(-1).status).toBe("completed");
      const rest = await collect(
        eventsOf(await server.ann.raw(`${path}/events`, { headers: { "Last-Event-ID": "2" } })),
      );
      expect(rest.map(({ data }) => data)).toEqual(journal.slice(3));
      expect((await server.ann.get(`${path}?at=0`)).body).toMatchObject({ status: "running", steps: {} });
      expect((await server.ann.get("/api/runs?view=summary&limit=1")).body.runs).toMatchObject([{ run: id }]);
      await server.process.sees(new RegExp(`"run":"${id}".*"msg":"run ended"`));
      expect(await completed()).toBeGreaterThan(before);
      expect(bank.paid("http")).toEqual([500]);
    });

    test("streams a run that another process drives, and cancels it", async () => {
      const { run: id } = await run({ hang: call("hang", "foreign") }, { detached: true, user: "bob" });
      const events = collect(eventsOf(await server.bob.raw(`/api/runs/${id}/events`)));
      await until(() => bank.heard("foreign").length > 0);
      expect((await server.bob.post(`/api/runs/${id}/cancel`, {})).status).toBe(200);
      expect((await events).at(-1)?.data.status).toBe("canceled");
    });
  });
});
