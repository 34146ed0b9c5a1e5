// Real hosts on loopback, each with a store of its own and a bank that counts its payments.
import { once } from "node:events";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { settingsFrom } from "../../src/config/load.ts";
import { openHost } from "../../src/host/host.ts";
import { Refused } from "../../src/index.ts";
import { startServer } from "../../src/server/server.ts";
import { project } from "../support/cli.ts";

export const tokens = { local: "local-token", ann: "ann-token", bob: "bob-token" };

export const bearer = (user = "ann") => ({ authorization: `Bearer ${tokens[user]}` });

export const fetchAs =
  (user = "ann") =>
  (input, init = {}) => {
    const headers = new Headers(init.headers);
    headers.set("authorization", bearer(user).authorization);
    return fetch(input, { ...init, headers });
  };

const payment = { call: "bank/pay", with: { amount: "${{ inputs.amount }}" } };
const amount = { type: "number", ask: "How much?" };

export const playbooks = {
  pay: {
    description: "Pay an amount.",
    phrases: ["pay {amount}"],
    inputs: { amount },
    steps: { balance: { call: "bank/balance" }, pay: { ...payment, needs: ["balance"] } },
    output: { paid: "${{ steps.pay.output.paid }}" },
  },
  two: {
    inputs: { first: { type: "string", ask: "First?" }, second: { type: "string", ask: "Second?" } },
    steps: { join: { call: "host/value", with: { both: "${{ inputs.first }} ${{ inputs.second }}" } } },
    output: "${{ steps.join.output.both }}",
  },
  slow: { steps: { wait: { call: "bank/wait" }, pay: { call: "bank/pay", with: { amount: 1 }, needs: ["wait"] } } },
  half: { steps: { pay: { call: "bank/pay", with: { amount: 1 } }, fail: { call: "bank/fail", needs: ["pay"] } } },
};

/** Payments above 1000 need a person's approval. `bank/wait` returns once `release` is called. */
export async function startHost({ plans = playbooks, publicUrl, dir, ...config } = {}, finished = onTestFinished) {
  const files = Object.entries(plans).map(([name, plan]) => [`playbooks/${name}.yaml`, plan]);
  const folder = dir ?? project(Object.fromEntries(files), finished).dir;
  const paid = [];
  const waits = { begun: 0, stopped: 0 };
  const released = new AbortController();
  const functions = {
    "bank/balance": { effect: "read", run: () => ({ balance: 5000 }) },
    "bank/pay": { run: ({ amount }) => paid.push(amount) && { paid: amount } },
    "bank/fail": { effect: "read", run: () => Promise.reject(new Refused("The bank is closed.")) },
    "bank/wait": {
      effect: "read",
      async run(_args, { signal }) {
        waits.begun += 1;
        const either = AbortSignal.any([signal, released.signal]);
        if (!either.aborted) await once(either, "abort");
        if (signal.aborted) waits.stopped += 1;
        signal.throwIfAborted();
        return {};
      },
    },
  };
  const host = await openHost(
    await settingsFrom({
      name: "treasury",
      data: join(folder, "data"),
      playbooks: files.length > 0 ? [join(folder, "playbooks")] : [],
      users: { ann: { token: tokens.ann, scopes: ["*"] }, bob: { token: tokens.bob, scopes: ["bank/balance"] } },
      policy: [{ call: "bank/pay", approve: { if: "args.amount > 1000" } }],
      functions,
      ...config,
    }),
  );
  const server = await startServer(host, { port: 0, token: tokens.local, logLevel: "silent", publicUrl });
  let closing: Promise<void>;
  const close = () => (closing ??= server.close(AbortSignal.abort()).then(() => host.close()));
  finished(close);
  return { host, url: server.url, dir: folder, paid, waits, release: () => released.abort(), close };
}
