// One test's config, bank, database, workers and client.
import { join } from "node:path";
import { Client, Connection } from "@temporalio/client";
import { onTestFinished } from "vitest";
import { createHost } from "../../src/index.ts";
import { workflowIdOf } from "../../src/orchestrator/temporal/protocol.ts";
import { project, until } from "../../test/support/cli.ts";
import { type Cluster, sql } from "./cluster.ts";
import { startBank } from "./ledger.ts";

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

export async function openSite(cluster: Cluster, config = {}) {
  const [bank, engine] = await Promise.all([startBank(), cluster.engine()]);
  const folder = project({ "hostproof.yaml": { engine, mcpServers: { bank: { url: bank.url } }, ...config } });
  const host = await createHost({ config: join(folder.dir, "hostproof.yaml") });
  const connection = Connection.lazy({ address: engine.temporal });
  onTestFinished(async () => {
    await Promise.all([host.close(), connection.close()]);
    bank.close();
  });
  const events = async (run) => {
    const text = `SELECT body::json -> 'event' ->> 'type' AS type FROM hostproof.entries
                  WHERE run = (SELECT number FROM hostproof.runs WHERE id = $1) ORDER BY seq`;
    return (await sql(engine.postgres, text, [run])).map(({ type }) => type);
  };
  return {
    ...folder,
    bank,
    engine,
    host,
    workflow: (run, runId?) => new Client({ connection }).workflow.getHandle(workflowIdOf(run), runId),
    /** The first worker of any run takes it over from the client, which is not counted. */
    takeovers: async (run) => (await events(run)).filter((type) => type === "recovered").length - 1,
    ownerOf: async (run) =>
      `${(await sql(engine.postgres, "SELECT owner FROM hostproof.runs WHERE id = $1", [run]))[0].owner}`,
    ended: (run) => until(() => host.show(run).then((shown) => (shown.response === undefined ? undefined : shown))),
    /** Each has a data folder of its own, as on another machine. */
    async worker(...flags) {
      const started = folder.start(["worker", "--data", `data-${Math.random()}`, ...flags]);
      const [, name] = await started.sees(/Worker (\S+) is taking runs/);
      return { ...started, name };
    },
  };
}
