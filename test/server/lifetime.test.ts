import { expect, test } from "vitest";
import { until } from "../support/cli.ts";
import { collect, eventsOf, officeProject, type Serving, serve, step } from "./serving.ts";

async function kill({ process }: Serving) {
  process.child.kill("SIGKILL");
  await process.done;
}

test("after kill -9 the next start finishes a read, asks about a write, and remembers keys", async () => {
  const office = officeProject();
  const first = await serve(office);
  const reading = await first.bob.start(step("desk/hold", { until: "open" }));
  const pay = (server: Serving) =>
    server.bob.post("/api/runs", step("desk/pay", { amount: 5, until: "never" }), { "Idempotency-Key": "k" });
  const paying = (await pay(first)).body.run;
  await until(() => office.paid().length > 0);
  await kill(first);
  office.write("open", "");

  const second = await serve(office);
  await second.bob.reaches(reading, "completed");
  expect((await second.bob.reaches(paying, "waiting")).waiting).toMatchObject([{ id: "w1", kind: "outcome" }]);
  expect(await pay(second)).toMatchObject({ status: 200, body: { run: paying } });
  await second.bob.post(`/api/runs/${paying}/answers`, { wait: "w1", value: "done" });
  await second.bob.reaches(paying, "completed");
  expect(office.paid()).toEqual([5]);
});

test("a wait's deadline fires with nobody asking, whether it passed before the start or after", async () => {
  const office = officeProject({ limits: { wait: "1s" } });
  const earlier = (await office.cli(["run", "pay 200", "--json"])).json;
  await until(() => earlier.waiting.every(({ expires }) => Date.parse(expires) < Date.now()));
  const server = await serve(office);
  for (const run of [earlier.run, await server.bob.start({ request: "pay 300" })]) {
    const events = await collect(eventsOf(await server.local.raw(`/api/runs/${run}/events`)));
    expect(events.map(({ data }) => data.text).join(" ")).toContain("The approval deadline of pay passed.");
  }
  expect(office.paid()).toEqual([]);
});

test("SIGTERM takes no new work, lets a write in flight end, and exits 0", async () => {
  const office = officeProject();
  const server = await serve(office, ["--drain", "10m"]);
  const waiting = await server.bob.start({ request: "pay 200" });
  await server.bob.reaches(waiting, "waiting");
  const run = await server.bob.start(step("desk/pay", { amount: 5, until: "open" }));
  const streams = await Promise.all([run, waiting].map((id) => server.bob.raw(`/api/runs/${id}/events`)));
  const heard = Promise.all(streams.map((stream) => collect(eventsOf(stream))));
  await until(() => office.paid().length > 0);

  server.process.child.kill("SIGTERM");
  await until(async () => (await server.nobody.get("/healthz")).status === 503);
  expect(await server.bob.post("/api/runs", step("desk/echo"))).toMatchObject({ status: 503, code: "DRAINING" });
  office.write("open", "");
  expect((await server.process.done).code).toBe(0);
  expect((await heard).map((events) => events.at(-1)?.data.status)).toEqual(["completed", undefined]);
  const { runs } = (await office.cli(["runs", "--json"])).json;
  expect(runs.map(({ status }) => status)).toEqual(["completed", "waiting"]);
});

test("what outlasts the drain is left for the next start, and not canceled", async () => {
  const office = officeProject();
  const first = await serve(office, ["--drain", "100ms"]);
  const run = await first.bob.start(step("desk/hold", { until: "open" }));
  await until(async () => (await first.bob.get(`/api/runs/${run}`)).body.steps.only?.state === "IN_PROGRESS");
  first.process.child.kill("SIGTERM");
  expect(await first.process.done).toMatchObject({ code: 0, stderr: expect.stringContaining('"left":1') });
  office.write("open", "");
  await (await serve(office)).bob.reaches(run, "completed");
});

test("two servers on one data folder share keys, and one takes over from the other", async () => {
  const office = officeProject();
  const servers = await Promise.all([serve(office), serve(office)]);
  const asked = {
    plan: {
      steps: {
        hold: { call: "desk/hold", with: { until: "open" } },
        pay: { call: "desk/pay", needs: ["hold"], with: { amount: 7 } },
      },
    },
  };
  const replies = await Promise.all(servers.map(({ bob }) => bob.post("/api/runs", asked, { "Idempotency-Key": "k" })));
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 202]);
  const owner = replies.findIndex(({ status }) => status === 202);
  await kill(servers[owner] as Serving);
  office.write("open", "");
  await servers[1 - owner]?.bob.reaches(replies[0]?.body.run, "completed");
  expect(office.paid()).toEqual([7]);
});
