import { expect, onTestFinished, test } from "vitest";
import { createTestHost } from "../../src/testing/index.ts";
import { hosts, noted } from "./bench.ts";

async function virtual(options = {}) {
  const host = await createTestHost({ now: "2030-01-01T00:00:00Z", ...options });
  onTestFinished(() => host.close());
  return host;
}

const sleeping = (args: object) => ({ plan: { steps: { pause: { call: "host/sleep", with: args } } } });

const awaiting = (key: unknown, more = {}) => ({
  plan: { steps: { signed: { call: "host/event", with: { name: "signed", key }, ...more } } },
});

test.each([[{ for: "90d" }], [{ until: "2030-04-01T02:00:00+02:00" }]])(
  "a sleep of %j ends on time, and no sooner",
  async (args) => {
    const host = await virtual();
    const { run, status, waiting } = await host.run(sleeping(args));
    expect([status, waiting]).toMatchObject(["waiting", [{ kind: "timer", expires: "2030-04-01T00:00:00.000Z" }]]);
    await expect(host.answer(run, waiting[0].id, "yes")).rejects.toMatchObject({
      problems: [{ code: "ANSWER_INVALID" }],
    });
    await host.advance("89d");
    expect((await host.resume(run)).status).toBe("waiting");
    await host.advance("1d");
    expect((await host.show(run)).status).toBe("completed");
  },
);

test("a caller stays for a short sleep, which holds no slot and is put to no person", async () => {
  const host = await hosts().open({ limits: { concurrency: 1 } });
  const pause = { call: "host/sleep", each: "[1, 2, 3]", with: { for: "20ms" } };
  const asked = [];
  const run = await host.run({ plan: { steps: { pause } }, onWait: async (wait) => void asked.push(wait) });
  expect([run.status, asked]).toEqual(["completed", []]);
});

test("a sleep can be canceled, a time that is past ends it at once, and one that is no time fails its step", async () => {
  const host = await virtual();
  expect((await host.cancel((await host.run(sleeping({ for: "2d" }))).run)).status).toBe("canceled");
  expect((await host.run(sleeping({ until: "2020-01-01T00:00:00Z" }))).status).toBe("completed");
  expect((await host.run(sleeping({ until: "${{ 'soon' }}" }))).problems).toMatchObject([
    { code: "ARGUMENTS_INVALID" },
  ]);
});

test("an event reaches every run that waits for its name and key, and is then used up", async () => {
  const host = await virtual();
  const [a, b, other] = [await host.run(awaiting(7)), await host.run(awaiting("7")), await host.run(awaiting(8))];
  expect(a.waiting).toMatchObject([{ kind: "event", event: { name: "signed", key: "7" } }]);
  await host.advance("20d");
  const { status, runs } = await host.signal("signed", 7, { by: "Ada" });
  expect([status, runs.map(({ run }) => run).sort()]).toEqual(["delivered", [a.run, b.run].sort()]);
  expect(runs).toMatchObject([1, 2].map(() => ({ status: "completed", output: { by: "Ada" } })));
  expect([(await host.show(other.run)).status, (await host.run(awaiting(7))).status]).toEqual(["waiting", "waiting"]);
});

test("events that come early are kept in order for 7 days, and a delivery counts once", async () => {
  const host = await virtual();
  const sent = [];
  for (const id of ["a", "a", "b", "c"]) sent.push((await host.signal("signed", "k", id, { id })).status);
  expect(sent).toEqual(["kept", "repeated", "kept", "kept"]);
  await host.advance("6d");
  expect([(await host.run(awaiting("k"))).output, (await host.run(awaiting("k"))).output]).toEqual(["a", "b"]);
  expect((await host.signal("signed", "k", "a", { id: "a" })).status).toBe("repeated");
  await host.advance("1d");
  expect((await host.run(awaiting("k"))).status).toBe("waiting");
});

test("a wait that has timed out or was canceled takes no event", async () => {
  const host = await virtual();
  const late = await host.run(awaiting("k", { timeout: "40d" }));
  await host.cancel((await host.run(awaiting("k"))).run);
  await host.advance("41d");
  expect((await host.show(late.run)).problems).toMatchObject([{ code: "EVENT_TIMEOUT" }]);
  expect((await host.signal("signed", "k")).status).toBe("kept");
});

test("an event's data has its origin, and needs its scope to be sent or taken", async () => {
  const { functions, calls } = noted({ "bank/pay": ["write"] });
  const users = { hook: { scopes: ["event/signed"] }, ann: { scopes: ["bank/*"] } };
  const host = await virtual({ functions, users, policy: [{ call: "bank/pay", origin: { to: ["user"] } }] });
  await expect(host.signal("signed", "k", "x", { user: "ann" })).rejects.toMatchObject({
    problems: [{ code: "EVENT_FORBIDDEN" }],
  });
  await host.signal("signed", "k", "DE1", { user: "hook" });
  expect((await host.run({ ...awaiting("k"), user: "ann" })).problems).toMatchObject([{ code: "POLICY_SCOPE" }]);
  const steps = { ...awaiting("k").plan.steps, pay: { call: "bank/pay", with: { to: "${{ steps.signed.output }}" } } };
  const run = await host.run({ plan: { steps } });
  expect([run.steps.pay.origins, run.steps.pay.code, calls]).toEqual([{ to: ["event/signed"] }, "POLICY_ORIGIN", []]);
});

test("no wake-up is lost, whichever of an event and its wait comes first", async () => {
  const { open } = hosts();
  const [waiter, sender] = [await open({}), await open({})];
  const race = async (key: number) => {
    const sending = async () => {
      for (let turn = 0; turn < key; turn++) await new Promise(setImmediate);
      await sender.signal("signed", key, key);
    };
    const [{ run }] = await Promise.all([waiter.run(awaiting(key)), sending()]);
    return (await waiter.show(run)).output;
  };
  for (let key = 0; key < 10; key++) expect(await race(key)).toBe(key);
});

test.each([
  ["", "k"],
  ["a/b", "k"],
  ["signed", ""],
  ["signed", { id: 1 }],
  ["signed", "k".repeat(501)],
])("the event %j with the key %j is refused", async (name, key) => {
  await expect((await virtual()).signal(name, key)).rejects.toMatchObject({ problems: [{ code: "EVENT_INVALID" }] });
});
