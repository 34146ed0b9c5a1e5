import { createRequire } from "node:module";
import { here } from "../speed/peers.mjs";
import { lanes } from "./books.mjs";

const { DBOS } = createRequire(here("package.json"))("@dbos-inc/dbos-sdk");

/**
 * A workflow for each invoice, under the invoice's id, which is DBOS's way to pay one once. They are started from
 * outside any workflow, so DBOS is spared the parent that would make the job as a whole durable.
 */
export async function open(books, { engine }) {
  const step = (name, args) => DBOS.runStep(() => books[name](args), { name });
  async function listAll() {
    const invoices = [];
    for (let cursor = 0; cursor !== null; ) {
      const { items, next } = await step("list", { cursor });
      invoices.push(...items);
      cursor = next;
    }
    return invoices;
  }
  async function settleOne({ id, vendor, amount }) {
    const { iban } = await step("getVendor", { id: vendor });
    const { payment } = await step("transfer", { invoice: id, to: iban, amount });
    return step("markPaid", { id, payment });
  }
  const list = DBOS.registerWorkflow(listAll, { name: "list" });
  const settle = DBOS.registerWorkflow(settleOne, { name: "settle" });
  DBOS.setConfig({ name: "payables", systemDatabaseUrl: engine.postgres, logLevel: "error", runAdminServer: false });
  await DBOS.launch();
  async function run() {
    const invoices = (await list()).values();
    const lane = async () => {
      for (const invoice of invoices) await DBOS.withNextWorkflowID(invoice.id, () => settle(invoice));
    };
    await Promise.all(Array.from({ length: lanes }, lane));
  }
  return { run, close: () => DBOS.shutdown() };
}
