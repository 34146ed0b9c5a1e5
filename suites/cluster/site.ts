// One test's config, bank, database, workers and client.
import { join } from "node:path";
import { Client, Connection } from "@temporalio/client";
import { onTestFinished } from "vitest";
import { createHost } from "../../src/index.ts";
import { workflowIdOf } from "../../src/orchestrator/temporal/protocol.ts";
import { announced } from "../../test/server/serving.ts";
import { project, until } from "../../test/support/cli.ts";
import { startBank } from "./bank.ts";
import { newEngine, type Servers } from "./cluster.ts";

export const pay = (to, more = {}) => ({ call: "bank/pay", with: { to, amount: 30, ...more } });

/** Three payments in a row, of which the bank holds the reply to the second. */
export const threePayments = {
  steps: {
    first: pay("first"),
    second: { ...pay("second", { hold: true }), needs: ["first"], timeout: "10m" },
    third: { ...pay("third"), needs: ["second"] },
  },
};

export const reconciled = {
  capabilities: {
    "bank/pay": { reconcile: { call: "bank/find", with: { to: "${{ args.to }}" }, doneIf: "output.found" } },
  },
};

/** A worker's start takes seconds of CPU, so those of concurrent tests take turns. */
let lastStart: Promise<unknown> = Promise.resolve();

/** Call it in a test, and give a concurrent test's own `onTestFinished`. */
export async function openSite(config = {}, finished = onTestFinished, servers?: Servers) {
  const [bank, engine] = await Promise.all([startBank(), newEngine(servers)]);
  const folder = project(
    { "hostproof.yaml": { engine, mcpServers: { bank: { url: bank.url } }, ...config } },
    finished,
  );
  const host = await createHost({ config: join(folder.dir, "hostproof.yaml") });
  const connection = Connection.lazy({ address: engine.temporal });
  finished(async () => {
    await Promise.all([host.close(), connection.close()]);
    await bank.stop();
  });
  return {
    ...folder,
    bank,
    engine,
    host,
    workflow: (run, runId?) => new Client({ connection }).workflow.getHandle(workflowIdOf(run), runId),
    ended: (run) => until(() => host.show(run).then((shown) => (shown.response === undefined ? undefined : shown))),
    /** Each has a data folder of its own, as on another machine. */
    async worker() {
      const starting = lastStart.then(async () => {
        const started = folder.start(["worker", "--data", `data-${Math.random()}`]);
        await announced(started, /is taking runs/);
        return started;
      });
      lastStart = starting.catch(() => {});
      const started = await starting;
      let log = "";
      started.child.stderr.on("data", (text) => (log += text));
      return { ...started, took: (run) => new RegExp(`"run":"${run}".*run taken`).test(log) };
    },
  };
}
