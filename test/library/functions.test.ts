import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { createHost, type FileValue, type HostOptions } from "../../src/index.ts";
import { project } from "../support/cli.ts";

async function open(options: HostOptions) {
  const host = await createHost({ root: project().dir, limits: { backoff: "1ms" }, ...options });
  onTestFinished(host.close);
  return host;
}

const payment = z.object({
  to: z.string().transform((name) => name.toUpperCase()),
  amount: z.number().refine((amount) => amount !== 13, "is unlucky"),
  currency: z.string().default("EUR"),
});
const pay = (args: object) => ({ plan: { steps: { pay: { call: "bank/pay", with: args } } } });

test("a zod schema checks the plan, parses the arguments, and refuses a call before it is made", async () => {
  const got: unknown[] = [];
  const host = await open({ functions: { "bank/pay": { inputSchema: payment, run: (args) => got.push(args) } } });
  await expect(host.run(pay({ to: "ann", amount: "ten" }))).rejects.toMatchObject({
    problems: [{ code: "PLAN_ARGUMENTS" }],
  });
  expect((await host.run(pay({ to: "ann", amount: 13 }))).steps.pay).toMatchObject({
    effect: "none",
    code: "ARGUMENTS_INVALID",
    reason: expect.stringContaining('"amount": is unlucky'),
  });
  await host.run(pay({ to: "ann", amount: 12 }));
  expect(got).toEqual([{ to: "ANN", amount: 12, currency: "EUR" }]);
});

test("an output schema gives the fields that a plan may name, and a result that breaks it was still done", async () => {
  const outputSchema = z.object({ id: z.number(), at: z.date() });
  const run = ({ id }) => ({ id, at: new Date(0), internal: true });
  const host = await open({ functions: { "bank/pay": { outputSchema, run } } });
  expect((await host.run(pay({ id: 1 }))).output).toEqual({ id: 1, at: "1970-01-01T00:00:00.000Z" });
  expect((await host.run(pay({ id: "x" }))).steps.pay).toMatchObject({
    effect: "done",
    code: "OUTPUT_INVALID",
  });
  const plan = { ...pay({}).plan, output: "${{ steps.pay.output.ids }}" };
  await expect(host.run({ plan })).rejects.toMatchObject({ problems: [{ remedy: expect.stringContaining('"id"') }] });
});

test("a file keeps its bytes through a schema, and a library with no JSON Schema still validates", async () => {
  const validate = (value) =>
    value.file ? { value } : { issues: [{ message: "is missing", path: [{ key: "file" }] }] };
  const run = ({ file }) => file.bytes.toString();
  const host = await open({
    functions: {
      "a/zod": { effect: "read", inputSchema: z.object({ file: z.custom<FileValue>() }), run },
      "a/other": { effect: "read", inputSchema: { "~standard": { version: 1, vendor: "other", validate } }, run },
    },
  });
  const file = { file: "${{ inputs.file }}" };
  const steps = {
    zod: { call: "a/zod", with: file },
    other: { call: "a/other", with: file },
    bad: { call: "a/other", optional: true },
  };
  const done = await host.run({
    plan: { inputs: { file: { type: "file" } }, steps },
    inputs: { file: Buffer.from("hi") },
  });
  expect(done.steps).toMatchObject({
    zod: { output: "hi" },
    other: { output: "hi" },
    bad: { reason: expect.stringContaining('"file": is missing') },
  });
});

test("a function is told its run, step and user, and a key that a retry keeps and no other call has", async () => {
  const told: { run: string; step: string; user: string; idempotencyKey: string }[] = [];
  const host = await open({
    users: { ann: { scopes: ["bank/*"] } },
    functions: {
      "bank/pay": {
        effect: "idempotent",
        run(_, { run, step, user, idempotencyKey }) {
          if (told.push({ run, step, user, idempotencyKey }) === 1) throw new Error("the line dropped");
        },
      },
    },
  });
  const steps = { a: { call: "bank/pay", retries: 1 }, b: { call: "bank/pay", needs: ["a"] } };
  const { run, status } = await host.run({ plan: { steps }, user: "ann" });
  expect(status).toBe("completed");
  expect(told).toMatchObject(["a", "a", "b"].map((step) => ({ run, step, user: "ann" })));
  expect(told.map(({ idempotencyKey }) => idempotencyKey === told[0]?.idempotencyKey)).toEqual([true, true, false]);
});
