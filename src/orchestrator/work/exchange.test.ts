import { expect, test } from "vitest";
import { exchange } from "./exchange.ts";
import { actionIdOf, Workshop } from "./workshop.ts";

const send = { type: "send", task: 0, target: 0, attempt: 1, exchange: "call", cancel: false };

/** A run whose plan was checked while `bank/pay` was a function. */
function shopWith(protocol, connection) {
  const task = { index: 0, spec: { targets: [{ capability: "bank/pay", protocol: "function", effect: "write" }] } };
  const registry = { standing: () => ({ status: "valid", capability: { name: "pay", protocol } }), connection };
  return new Workshop({ registry }, { start: { run: "r", user: "ann" }, tasks: [task] });
}

test("a function that has become an agent gets the id of its action", async () => {
  const calls = [];
  const invoke = async (call) => {
    calls.push(call);
    return { kind: "reported", problem: {} };
  };
  const shop = shopWith("a2a", () => ({ invoke }));
  await exchange(shop, send, {}, () => {});
  expect(calls).toMatchObject([{ name: "pay", actionId: actionIdOf("r", 0, 0) }]);
});

test("an error is heard as an unknown outcome, and only after the send has returned", async () => {
  const heard = [];
  const shop = shopWith("function", () => {
    throw new Error("no link");
  });
  const done = exchange(shop, send, {}, (news) => heard.push(news));
  expect(heard).toEqual([]);
  await done;
  expect(heard).toMatchObject([{ event: { reply: "unknown" }, facts: { problems: [{ code: "INTERNAL" }] } }]);
});
