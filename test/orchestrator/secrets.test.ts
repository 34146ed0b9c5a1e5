// A secret is hidden wherever a person or a disk could see it, and never from a step.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { hashOf } from "../../src/policy/match.ts";
import { hosts } from "./bench.ts";

const secret = "correct-horse-battery";
beforeEach(() => {
  vi.stubEnv("HOSTPROOF_KEY", "k".repeat(40));
  return () => vi.unstubAllEnvs();
});

function site(read: () => unknown = () => null) {
  const { root, open } = hosts();
  const written = [];
  const options = {
    users: { ann: { token: secret, scopes: [] } },
    functions: { "f/read": { effect: "read" as const, run: read }, "f/write": { run: (args) => written.push(args) } },
    policy: [{ call: "f/write", approve: true }],
  };
  const data = join(root, ".hostproof");
  const files = () => readdirSync(data, { withFileTypes: true }).filter((entry) => entry.isFile());
  const disk = (): string => files().reduce((all, { name }) => all + readFileSync(join(data, name), "latin1"), "");
  return { open: () => open(options), written, disk };
}

/** Runs the plan up to its approval, and gives that in another host. */
async function acrossRestart({ open }: ReturnType<typeof site>, options: object) {
  const first = await open();
  const shown = [];
  const waiting = await first.run({ ...options, onUpdate: (update) => shown.push(update.current?.() ?? update) });
  await first.close();
  const second = await open();
  const ended = await second.answer(waiting.run, waiting.waiting[0].id, "yes");
  expect(await second.show(ended.run)).toEqual(ended);
  return { ended, shown: JSON.stringify([shown, waiting, ended]) };
}

const copy = (value: string, more = {}) => ({
  plan: { steps: { read: { call: "f/read" }, write: { call: "f/write", with: { value }, ...more } } },
});

test.each([
  ["a result", `key=${secret}`, copy("${{ steps.read.output }}")],
  ["a large result", `${"x".repeat(9000)}${secret}`, copy("${{ steps.read.text }}")],
  ["a key", { [secret]: 1 }, copy("${{ steps.read.output }}")],
  ["a plan's literal", secret, copy(secret)],
  ["an item", secret, copy("${{ item }}", { each: "[steps.read.output]" })],
  ["an input", secret, { plan: { inputs: { a: {} }, ...copy("${{ inputs.a }}").plan }, inputs: { a: secret } }],
])("%s that holds a secret reaches the next step whole, and nothing else", async (_, value, options) => {
  const made = site(() => value);
  const { ended, shown } = await acrossRestart(made, options);
  expect([ended.status, made.written]).toEqual(["completed", [{ value }]]);
  expect(shown).toContain("[secret]");
  expect(shown + made.disk()).not.toContain(secret);
});

test("a file that holds a secret is passed on whole, and stored sealed", async () => {
  const made = site(() => Buffer.from(`token: ${secret}`));
  await acrossRestart(made, copy("${{ steps.read.output }}"));
  expect(Buffer.from(made.written[0].value.bytes).toString()).toBe(`token: ${secret}`);
  expect(made.disk()).not.toContain(secret);
});

test.each(["plum-kettle-41", "q7Zx"])(
  "the password %s, typed in one host, is used and hidden by the next",
  async (password) => {
    const made = site();
    const schema = { type: "object", properties: { pin: { type: "string", format: "password" } } };
    const steps = {
      ask: { call: "host/ask", with: { prompt: "PIN?", schema } },
      write: { call: "f/write", with: { value: "pin: ${{ steps.ask.output.pin }}" } },
      echo: { call: "host/value", needs: ["write"], with: { again: "${{ steps.ask.output.pin }}" } },
    };
    const onWait = async ({ kind }) => (kind === "question" ? { pin: password } : undefined);
    const { shown } = await acrossRestart(made, { plan: { steps }, onWait });
    expect(made.written).toEqual([{ value: `pin: ${password}` }]);
    expect(shown + made.disk()).not.toContain(password);
    expect(made.disk()).not.toContain(hashOf(made.written[0]));
  },
);

test.each([
  ["given", { inputs: { db_password: "plum-kettle-41" } }],
  ["asked for", { onWait: async ({ kind }) => (kind === "question" ? "plum-kettle-41" : undefined) }],
])("an input that is named as a password, and %s, is used and hidden", async (_, options) => {
  const made = site();
  const plan = { inputs: { db_password: {} }, ...copy("${{ inputs.db_password }}").plan };
  const { shown } = await acrossRestart(made, { plan, ...options });
  expect(made.written).toEqual([{ value: "plum-kettle-41" }]);
  expect(shown + made.disk()).not.toContain("plum-kettle-41");
});

test("with another key the run is shown, and not carried on", async () => {
  const { open, written } = site(() => secret);
  const { run } = await (await open()).run(copy("${{ steps.read.output }}"));
  vi.stubEnv("HOSTPROOF_KEY", "j".repeat(40));
  const other = await open();
  await expect(other.answer(run, "w1", "yes")).rejects.toMatchObject({ problems: [{ code: "CREDENTIALS_KEY" }] });
  expect([(await other.show(run)).status, written]).toEqual(["waiting", []]);
});

test("an option that holds a secret is chosen by its true or its shown text, and reaches the step true", async () => {
  const { open, written, disk } = site();
  const host = await open();
  const ask = { call: "host/ask", with: { prompt: "Which?", schema: { enum: [`the ${secret}`, "none"] } } };
  const plan = { steps: { ask, write: { call: "f/write", with: { chosen: "${{ steps.ask.output }}" } } } };
  for (const answer of [`the ${secret}`, "the [secret]"]) {
    const { run } = await host.run({ plan });
    const refusal = await host.answer(run, "w1", "the correct-horse").catch((error) => error.problems);
    expect(refusal).toMatchObject([{ code: "ANSWER_INVALID" }]);
    expect(JSON.stringify(refusal)).not.toContain(secret);
    await host.answer(run, "w1", answer, { onWait: async () => "yes" });
  }
  expect(written).toEqual(Array(2).fill({ chosen: `the ${secret}` }));
  expect(disk()).not.toContain(secret);
});
