import { createHost } from "../../../dist/bundle/index.js";

export async function open({ folder, fault, keyed }, pay, signal) {
  const host = await createHost({
    root: folder,
    data: folder,
    functions: { "bank/pay": { effect: "write", run: ({ key }) => pay(key) } },
    capabilities: keyed ? { "bank/pay": { idempotencyArg: "key" } } : {},
    policy: fault === "approvers" ? [{ call: "bank/pay", approve: true }] : [],
  });
  const step = { call: "bank/pay", ...(fault === "timeout" && { timeout: "1s", retries: 2 }) };
  const told = ({ status, steps }) => `${status}, effect ${steps.pay.effect}`;
  const [saved] = await host.runs();
  return {
    start: () => host.run({ plan: { steps: { pay: step } }, signal }).then(told),
    resume: () => host.resume(saved.run).then(told),
    approve: () => host.answer(saved.run, saved.waiting[0].id, "yes").then(told),
    close: host.close,
  };
}
