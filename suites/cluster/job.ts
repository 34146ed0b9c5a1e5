// A job with every construct, over the bank of these suites. `to` makes its accounts and its event its own.
import { call } from "./bank.ts";

export const payAndCheck = {
  inputs: { to: { type: "string" } },
  steps: {
    pay: call("pay", "${{ inputs.to }}", 1),
    seen: { ...call("find", "${{ inputs.to }}"), needs: ["pay"], until: "output.found", every: "50ms", timeout: "5m" },
    pause: { call: "host/sleep", needs: ["seen"], with: { for: "50ms" } },
  },
  output: "${{ steps.pay.output.to }}",
};

export const job = (to: string) => ({
  steps: {
    list: {
      ...call("echo", to, 1),
      pages: { items: "[output.amount]", next: { amount: "output.amount < 3 ? output.amount + 1 : null" } },
    },
    all: {
      each: "steps.list.output",
      concurrency: 2,
      steps: { one: { playbook: "payAndCheck", with: { to: `${to}-\${{ item }}` } } },
    },
    signed: { call: "host/event", needs: ["all"], with: { name: "signed", key: to } },
  },
  output: ["${{ steps.all.output }}", "${{ steps.signed.output }}"],
});

export const accountsOf = (to: string): string[] => [1, 2, 3].map((item) => `${to}-${item}`);
