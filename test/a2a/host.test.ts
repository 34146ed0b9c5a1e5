// What an agent's faults come to in a whole run.
import { expect, test } from "vitest";
import { ended, folder, hostWith } from "../contract/host.ts";
import { until } from "../contract/tools.ts";
import { scripted as scriptedMcp } from "../mcp/scripted.ts";
import { cardAt, message, paid, type Script, scripted, task } from "./scripted.ts";

const buy = { call: "payer/pay", with: { text: "Pay 5" } };
const stalls: Script = {
  SendMessage: () => ({ result: { task: task("WORKING") } }),
  GetTask: () => ({ result: task("WORKING") }),
};
const config = ({ url }: { url: string }) => ({ agents: { payer: { url, connectTimeout: "100s" } } });

test.each([
  ["COMPLETED", "completed", 1],
  ["FAILED", "failed", 0],
] as const)("an MCP call waits for the agent's final word, not its first reply: %s", async (state, status, calls) => {
  const first = { message: message("Consider it done", { taskId: "t1" }) };
  const [agent, bank] = [
    await scripted({ ...stalls, SendMessage: () => ({ result: first }) }),
    await scriptedMcp("modern"),
  ];
  const host = await hostWith({ ...config(agent), mcpServers: { bank: { url: bank.url, connectTimeout: "100s" } } });
  const pending = host.run({ plan: { steps: { buy, book: { call: "bank/pay", needs: ["buy"] } } } });
  await until(() => agent.heard("GetTask").length > 2);
  expect(bank.heard("tools/call")).toEqual([]);
  agent.script.GetTask = () => ({ result: task(state, "Final") });
  ended(status, await pending);
  expect(bank.heard("tools/call")).toHaveLength(calls);
});

test("an agent that stays WORKING through a cancel leaves the effect unknown, and the run ends", async () => {
  const agent = await scripted({ ...stalls, CancelTask: () => ({ result: task("WORKING") }) });
  const host = await hostWith({ ...config(agent), limits: { cancelTimeout: "2s" } });
  const stop = new AbortController();
  const pending = host.run({ plan: { steps: { buy } }, signal: stop.signal, onWait: async () => "unknown" });
  await until(() => agent.heard("GetTask").length);
  stop.abort();
  expect((await pending).steps.buy).toMatchObject({ effect: "unknown", attempts: 1 });
  expect([agent.heard("CancelTask")[0]?.params.id, agent.messages()]).toEqual(["t1", 1]);
});

test("a host that stops mid-task is followed by one that reattaches, and nothing is sent twice", async () => {
  const [agent, data] = [await scripted({ ...stalls }), folder()];
  const first = await hostWith(config(agent), data);
  const { run } = await first.run({ plan: { steps: { buy } }, detached: true });
  await until(() => agent.heard("GetTask").length > 1);
  await first.close();
  agent.script.GetTask = () => ({ result: paid });
  const resumed = await (await hostWith(config(agent), data)).resume(run);
  expect(ended("completed", resumed).steps.buy).toMatchObject({ output: "paid", effect: "done" });
  expect([agent.messages(), agent.heard("CancelTask")]).toEqual([1, []]);
});

test("auth-required is a wait, and canceling the waiting run from another host cancels the task", async () => {
  const asking = task("AUTH_REQUIRED", "Sign in at the bank");
  const agent = await scripted({
    SendMessage: () => ({ result: { task: asking } }),
    GetTask: () => ({ result: asking }),
    CancelTask: () => ({ result: task("CANCELED") }),
  });
  const data = folder();
  const first = await hostWith(config(agent), data);
  const { run, waiting } = ended("waiting", await first.run({ plan: { steps: { buy } } }));
  expect(waiting).toMatchObject([{ signIn: "payer", prompt: expect.stringContaining("Sign in at the bank") }]);
  await first.close();
  const canceled = await (await hostWith(config(agent), data)).cancel(run);
  // The agent may have done some of the work before it asked.
  expect(ended("waiting", canceled).waiting).toMatchObject([{ kind: "outcome", step: "buy" }]);
  expect(agent.heard("CancelTask")[0]?.params.id).toBe("t1");
});

test("a skill that a card lists twice, differently, is not called", async () => {
  const agent = await scripted();
  agent.setCard({
    ...cardAt(agent.url),
    skills: ["Pays.", "Refunds."].map((description) => ({ id: "pay", description })),
  });
  const refused = await (await hostWith(config(agent))).run({ plan: { steps: { buy } } }).catch((error) => error);
  expect([JSON.stringify(refused.problems), agent.messages()]).toEqual([expect.stringContaining("more than once"), 0]);
});
