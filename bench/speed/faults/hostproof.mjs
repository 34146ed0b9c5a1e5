import { createHost, Refused } from "../../../dist/bundle/index.js";

const approved = { approvers: "bank/pay", waiting: "mail/send" };

/** `careful`: a `once` rule names the invoice. */
export async function open({ folder, fault, careful, keyed }, { pay, mail }, signal) {
  const host = await createHost({
    root: folder,
    data: folder,
    functions: {
      "bank/pay": { effect: "write", run: ({ key }) => pay(key) },
      "mail/send": { effect: "write", run: () => mail().catch(({ message }) => Promise.reject(new Refused(message))) },
    },
    capabilities: keyed ? { "bank/pay": { idempotencyArg: "key" } } : {},
    policy: [
      ...(approved[fault] ? [{ call: approved[fault], approve: true }] : []),
      ...(careful ? [{ call: "bank/pay", once: { invoice: "args.invoice" } }] : []),
    ],
  });
  const step = {
    call: "bank/pay",
    with: { invoice: "INV-1" },
    ...(fault === "timeout" && { timeout: "1s", retries: 2 }),
  };
  const plan = { steps: { pay: step, mail: { call: "mail/send", needs: ["pay"] } } };
  const told = ({ status, steps, waiting: [wait] }) =>
    wait?.earlier
      ? `asks whether ${wait.basis === "repeat" ? "to repeat" : "the first start paid"}`
      : `${status}, effect ${steps.pay.effect}`;
  const [saved] = await host.runs();
  return {
    start: () => host.run({ plan, signal }).then(told),
    resume: () => host.resume(saved.run).then(told),
    retry: () => host.retry(saved.run).then(told),
    approve: () => host.answer(saved.run, saved.waiting[0].id, "yes").then(told),
    close: host.close,
  };
}
