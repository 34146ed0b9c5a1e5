// What the server says of itself: the OpenAPI document, metrics and logs.

import { validate } from "@readme/openapi-parser";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { connect } from "../gateway/support.ts";
import { collect, eventsOf, officeProject, serve, step, tokens } from "./serving.ts";

test("the OpenAPI document is valid, and each of its operations replies as it says", async () => {
  const triggers = {
    yearly: { cron: "0 0 1 1 *", playbook: "pay", inputs: { amount: 1 } },
    hook: { webhook: { secret: tokens.local, signature: "bearer" }, playbook: "pay", inputs: { amount: 2 } },
  };
  const { local, url } = await serve(
    officeProject({ triggers, gateway: ["desk/echo"], notify: [{ on: "question", call: "desk/fail" }] }),
  );
  const document = (await local.get("/openapi.json")).body;
  expect(await validate(structuredClone(document))).toMatchObject({ valid: true });

  // Closed here, so that a field which the document lacks fails too.
  const closed = JSON.stringify(document).replaceAll('"type":"object","required"', '"unevaluatedProperties":false,$&');
  const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema(JSON.parse(closed), "api");
  const expectFit = (pointer: string, value: unknown) =>
    expect([pointer, ajv.validate({ $ref: `api#${pointer}` }, value) || ajv.errors]).toEqual([pointer, true]);

  const run = await local.start({ request: "pay" });
  await local.reaches(run, "waiting");
  const upload = { plan: { ...step("desk/echo").plan, inputs: { file: { type: "file" } } }, inputs: { file: "AAEC" } };
  const withFile = await local.reaches(await local.start(upload), "completed");
  const planned = await local.reaches(await local.start({ ...step("desk/echo"), dryRun: true }), "completed");
  const lost = await local.start(step("desk/pay_and_die", { amount: 3 }));
  await local.reaches(lost, "waiting");
  const { _meta } = await (await connect(url, { token: tokens.bob })).call("desk__echo", { text: "Hi" });
  const others = { timeline: _meta["hostproof/run"], settle: lost, retry: lost, execute: planned.run };
  const calls: [method: "get" | "post", path: string, body?: object][] = [
    ["get", "/api/inbox"],
    ["post", "/api/runs/{id}/answers", { wait: "w1", value: 500 }],
    [
      "post",
      "/api/answers",
      { answers: ["w1", "w2"].map((wait) => ({ run: lost, wait, value: "unknown", reason: "Why" })) },
    ],
    ["get", "/api/answers"],
    ["get", `/api/waits?ids=${run}.w1,${lost}.w1`],
    ["get", "/api/runs/{id}/dialogue"],
    ["get", "/api/runs/{id}/timeline"],
    ["post", "/api/runs/{id}/settle", { step: "only", outcome: "done" }],
    ["post", "/api/runs/{id}/retry", {}],
    ["post", "/api/runs/{id}/execute", {}],
    ["post", "/api/runs", step("desk/fail")],
    ["post", "/api/verify", { playbook: "pay" }],
    ["post", "/api/registry/trust", { target: "desk" }],
    ["get", "/api/runs/{id}"],
    ["get", "/api/runs/{id}/outline"],
    ["get", "/api/runs/{id}/steps/{step}"],
    ["get", "/api/runs/{id}/files/{hash}"],
    ["get", "/api/inbox"],
    ["post", "/api/runs/{id}/cancel", {}],
    ["post", "/api/events", { name: "signed", key: 7 }],
    ["get", "/api/runs/{id}/events"],
    ...["runs", "runs?view=summary", "playbooks", "registry", "me"].map((path) => ["get", `/api/${path}`] as never),
    ["post", "/api/triggers/{name}/run"],
    ["post", "/hooks/{name}", {}],
    ["get", "/api/triggers"],
    ["get", "/api/notices"],
    ["get", "/metrics"],
    ["get", "/healthz"],
  ];
  const operations = calls.map(([method, path]) => `${path.split("?")[0]?.replaceAll("/", "~1")}/${method}`);
  for (const [position, [method, path, body]] of calls.entries()) {
    if (path.endsWith("/settle")) await local.reaches(lost, "failed");
    const filled = path
      .replace("{id}/files/{hash}", `${withFile.run}/files/${withFile.inputs.file.hash}`)
      .replace("{id}", others[path.split("/").at(-1) as string] ?? run)
      .replace("{name}", path.startsWith("/hooks") ? "hook" : "yearly")
      .replace("{step}", "rates");
    const { status, headers, body: reply } = await local[method](filled, body as never);
    const type = headers.get("Content-Type")?.split(";")[0]?.replace("/", "~1");
    expectFit(`/paths/${encodeURI(operations[position] ?? "")}/responses/${status}/content/${type}/schema`, reply);
  }
  const declared = Object.entries(document.paths).flatMap(([path, item]) =>
    Object.keys(item as object).map((method) => `${path.replaceAll("/", "~1")}/${method}`),
  );
  expect(new Set(operations)).toEqual(new Set(declared));
  for (const { data } of await collect(eventsOf(await local.raw(`/api/runs/${run}/events`))))
    expectFit("/components/schemas/RunEvent", data);
  expectFit("/components/responses/Refusal/content/application~1json/schema", (await local.get("/api/runs/x")).body);
});

test("metrics and logs count what happened, and hold no token, request or output", async () => {
  const server = await serve(officeProject(), ["--log-level", "debug"]);
  const run = await server.bob.start(step("desk/echo", { text: "private words" }));
  await server.bob.reaches(run, "completed");
  await server.bob.reaches(await server.bob.start(step("desk/fail")), "failed");
  await server.bob.reaches(await server.bob.start({ request: "pay 98765.43" }), "waiting");
  await server.bob.get(`/api/runs/${tokens.ann}`);

  const { body: metrics } = await server.ann.get("/metrics");
  expect(metrics.split("\n")).toEqual(
    expect.arrayContaining([
      'hostproof_runs_total{status="completed"} 1',
      'hostproof_runs_total{status="failed"} 1',
      'hostproof_steps_total{capability="desk/echo",state="COMPLETED"} 1',
      'hostproof_http_requests_total{method="POST",route="/api/runs",status="202"} 3',
      'hostproof_http_requests_total{method="GET",route="/api/runs/:id",status="404"} 1',
      "hostproof_waits_open 1",
      "hostproof_runs_active 0",
    ]),
  );
  server.process.child.kill("SIGTERM");
  const { stderr } = await server.process.done;
  const lines = stderr
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(lines).toContainEqual(expect.objectContaining({ msg: "run ended", run, user: "bob", status: "completed" }));
  expect(lines).toContainEqual(expect.objectContaining({ msg: "request", status: 404, code: "RUN_UNKNOWN" }));
  expect(stderr + metrics).not.toMatch(/-token-1|private words|98765\.43/);
});

test("a changed capability is trusted only with the diff that was shown", async () => {
  const office = officeProject();
  await office.cli(["registry", "lock"]);
  office.write("rates.txt", "Yesterday's exchange rates.");
  const { local } = await serve(office);
  const rates = async () => (await local.get("/api/registry")).body.capabilities.find(({ id }) => id === "desk/rates");
  const { status, diff } = await rates();
  expect([status, diff]).toEqual(["quarantined", expect.stringMatching(/^\+.*Yesterday/m)]);
  const stale = await local.post("/api/registry/trust", { target: "desk/rates", diff: diff.replace("Yester", "Mon") });
  expect(stale).toMatchObject({ status: 409, code: "DIFF_CHANGED" });
  expect((await rates()).status).toBe("quarantined");
  expect((await local.post("/api/registry/trust", { target: "desk/rates", diff })).status).toBe(200);
  expect((await rates()).status).toBe("valid");
});
