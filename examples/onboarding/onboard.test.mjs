// Run with `node --test`. No server starts, and the days pass in milliseconds.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { Refused } from "hostproof";
import { createTestHost } from "hostproof/testing";

const config = fileURLToPath(new URL("hostproof.yaml", import.meta.url));
const done = () => ({ done: true });

/** Starts to onboard Ada, and runs until her contract is out. */
async function hire(t, fakes = {}) {
  let looks = 0;
  const host = await createTestHost({
    config,
    fakes: {
      "hr/createEmployee": () => ({ id: "ada" }),
      "it/createMailbox": () => ({ email: "ada@example.com" }),
      "it/getMailbox": ({ email }) => ({ email, status: ++looks < 3 ? "pending" : "ready" }),
      "hr/sendContract": done,
      "hr/sendWelcome": done,
      "it/deleteMailbox": done,
      "hr/deleteEmployee": done,
      ...fakes,
    },
  });
  t.after(host.close);
  const { run } = await host.run({ playbook: "onboard", inputs: { name: "Ada" } });
  const status = async () => (await host.show(run)).status;
  return { host, run, status, lastCalls: (count) => host.calls.slice(-count).map(({ call }) => call) };
}

const undone = ["it/deleteMailbox", "hr/deleteEmployee"];

test("the contract goes out once the mailbox works, and the welcome two days after it is signed", async (t) => {
  const { host, status, lastCalls } = await hire(t);
  assert.deepEqual(lastCalls(4), ["it/getMailbox", "it/getMailbox", "it/getMailbox", "hr/sendContract"]);
  await host.advance("3d");
  await host.signal("contract", "ada", { signed: true });
  await host.advance("47h");
  assert.equal(await status(), "waiting");
  await host.advance("1h");
  assert.equal(await status(), "completed");
  assert.deepEqual(lastCalls(1), ["hr/sendWelcome"]);
});

test("a contract that is not signed within a week undoes the mailbox and the record", async (t) => {
  const { host, status, lastCalls } = await hire(t);
  await host.advance("7d");
  assert.equal(await status(), "failed");
  assert.deepEqual(lastCalls(2), undone);
});

test("so does a contract that is turned down", async (t) => {
  const { host, status, lastCalls } = await hire(t);
  await host.signal("contract", "ada", { signed: false });
  assert.equal(await status(), "failed");
  assert.deepEqual(lastCalls(2), undone);
});

test("so does a cancel during the two days", async (t) => {
  const { host, run, status, lastCalls } = await hire(t);
  await host.signal("contract", "ada", { signed: true });
  await host.advance("1d");
  await host.cancel(run);
  assert.equal(await status(), "canceled");
  assert.deepEqual(lastCalls(2), undone);
});

test("a mailbox that was refused is not deleted", async (t) => {
  const refuse = () => Promise.reject(new Refused("no licence is left"));
  const { status, lastCalls } = await hire(t, { "it/createMailbox": refuse });
  assert.equal(await status(), "failed");
  assert.deepEqual(lastCalls(2), ["it/createMailbox", "hr/deleteEmployee"]);
});
