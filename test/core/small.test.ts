// A small model with tools other than the file server's. Its replies here are slips that the test model makes.
import { expect, test } from "vitest";
import { capability, catalogueOf, coreWith, draft, drive, proposalOf, step } from "./harness.ts";
import { stubModel } from "./stub-model.ts";

const text = { type: "string" };
const gives = (...names: string[]) => ({
  outputSchema: { type: "object", properties: Object.fromEntries(names.map((name) => [name, text])) },
});
const tools = [
  capability("shop/find_customer", "read", { name: text }, gives("customer_id", "city")),
  capability("shop/customer_orders", "read", { customer_id: text, optPage: { type: "number" } }),
  capability("shop/order_status", "read", { order_id: text }),
  capability("shop/find_slots", "read", { city: text }, gives("slot")),
  capability("shop/book_delivery", "write", { city: text, slot: text }),
  capability("shop/send_note", "write", { body: text }),
];
const from = (id: string) => `\${{ steps.${id}.text }}`;
const find = step("a", "shop/find_customer", { name: "Ana Ruiz" });
const orders = (id: string, customer: string, more = {}) =>
  step(id, "shop/customer_orders", { customer_id: customer, ...more });

async function planned(request: string, replies: object[], setting = {}, options = {}) {
  const { model, calls } = await stubModel(replies, "ollama");
  const reply = await drive(coreWith({ model, ...options }), request, { catalogue: catalogueOf(tools), ...setting });
  return { reply, call: calls[0] };
}

const stepsOf = async (request: string, ...steps: object[]) =>
  Object.values(proposalOf((await planned(request, [draft(...steps)])).reply).plan.steps);

test("a whole result that is passed as an id becomes its field, and a repeated read goes", async () => {
  const steps = await stepsOf(
    "List the orders of customer Ana Ruiz",
    find,
    { ...find, id: "b" },
    orders("c", from("b")),
  );
  expect(steps.map((one) => one.with)).toEqual([
    { name: "Ana Ruiz" },
    { customer_id: "${{ steps.a.output.customer_id }}" },
  ]);
});

test("a name that is passed as an id is searched for first, and the user's own id is not", async () => {
  expect(await stepsOf("List the orders of customer Ana Ruiz", orders("a", "Ana Ruiz"))).toMatchObject([
    { call: "shop/find_customer", with: { name: "Ana Ruiz" } },
    { with: { customer_id: expect.stringContaining(".output.customer_id") } },
  ]);
  expect(await stepsOf("List the orders of customer 77", orders("a", "77"))).toMatchObject([
    { with: { customer_id: "77" } },
  ]);
});

test("an id is picked out of a result with no schema, but a text is passed whole", async () => {
  const [status, note] = [
    step("b", "shop/order_status", { order_id: from("a") }),
    step("c", "shop/send_note", { body: from("b") }),
  ];
  expect(
    await stepsOf("Send a note of the status of customer 77's order", orders("a", "77"), status, note),
  ).toMatchObject([
    {},
    { call: "host/extract", with: { text: from("a") } },
    { with: { order_id: expect.stringContaining(".output.value") } },
    { with: { body: from("b") } },
  ]);
});

test("a made-up optional value is dropped, and the user's own is kept", async () => {
  const argsOf = async (request: string) => (await stepsOf(request, orders("a", "77", { optPage: 2 })))[0]?.with;
  expect(await argsOf("List the orders of customer 77")).toEqual({ customer_id: "77" });
  expect(await argsOf("List page 2 of the orders of customer 77")).toEqual({ customer_id: "77", optPage: 2 });
});

test("a read that gives a write's made-up value goes first; any other keeps its place", async () => {
  const steps = [
    step("a", "shop/book_delivery", { city: "Leeds", slot: "morning" }),
    step("b", "shop/find_slots", { city: "Leeds" }),
  ];
  expect(await stepsOf("Find slots and book a delivery in Leeds", ...steps)).toMatchObject([
    { call: "shop/find_slots" },
    { with: { slot: "${{ steps.b.output.slot }}" } },
  ]);
  expect(await stepsOf("Book a morning delivery in Leeds, then find the slots left", ...steps)).toMatchObject([
    { with: { slot: "morning" } },
    { call: "shop/find_slots", needs: ["a"] },
  ]);
});

test("each over a text runs over the things that it lists", async () => {
  const status = { ...step("b", "shop/order_status", { order_id: "${{ item }}" }), each: "steps.a.text" };
  expect(await stepsOf("Get the status of each order of customer 77", orders("a", "77"), status)).toMatchObject([
    {},
    { call: "host/extract", with: { text: from("a"), schema: { type: "array" } } },
    { each: expect.stringMatching(/^steps\.items\d\.output$/) },
  ]);
});

test("the grammar allows no id that the user did not give", async () => {
  const firstCalls = async (request: string) =>
    JSON.stringify((await planned(request, [draft(find)])).call?.schema?.$defs.first);
  expect(await firstCalls("list the orders of my best customer")).not.toContain("customer_orders");
  expect(await firstCalls("list the orders of customer 77")).toContain('"customer_id":{"anyOf":[{"enum":["77"]}]}');
});

test("a question that only repeats the request is sent back, and any other is asked", async () => {
  const kindOf = async (question: string) => (await planned("Who is the customer Ana?", [{ question }])).reply.kind;
  expect(await kindOf("Who is Ana?")).toBe("invalid");
  expect(await kindOf("Which Ana do you mean?")).toBe("question");
});

test("an earlier plan is shown as a turn of the dialogue, in the form of the other examples", async () => {
  const steps = {
    who: { call: "shop/find_customer", with: { name: "Bo" } },
    what: { call: "shop/customer_orders", with: { customer_id: "${{ steps.who.output.customer_id }}" } },
  };
  const sessions = { turns: () => [], precedents: () => [{ request: "Orders of Bo", plan: { steps } }] };
  const { call } = await planned("Orders of Ana Ruiz", [draft(find)], {}, { sessions });
  const [asked, reply] = call?.body.messages.slice(-3) ?? [];
  expect(asked.content).toMatch(/shop\/find_customer.*Request: Orders of Bo$/s);
  expect(JSON.parse(reply.content).steps[1]).toMatchObject({
    id: "b",
    call: { arguments: { customer_id: "${{ steps.a.output.customer_id }}" } },
  });
});
