import { createHost } from "../../dist/bundle/index.js";
import { lanes } from "./books.mjs";

const ref = (expression) => `\${{ ${expression} }}`;

const plan = {
  steps: {
    open: { call: "erp/list", pages: { items: "output.items", next: { cursor: "output.next" } } },
    settle: {
      each: "steps.open.output",
      label: "item.id",
      concurrency: lanes,
      steps: {
        vendor: { call: "erp/getVendor", with: { id: ref("item.vendor") } },
        pay: {
          call: "bank/transfer",
          with: { invoice: ref("item.id"), to: ref("steps.vendor.output.iban"), amount: ref("item.amount") },
        },
        mark: { call: "erp/markPaid", with: { id: ref("item.id"), payment: ref("steps.pay.output.payment") } },
      },
    },
  },
};

/** With `engine`, this process is the client and the worker. */
export async function open(books, { folder, engine }) {
  const host = await createHost({
    root: folder,
    engine,
    policy: [{ call: "bank/transfer", once: { invoice: "args.invoice" } }],
    functions: {
      "erp/list": { effect: "read", run: books.list },
      "erp/getVendor": { effect: "read", run: books.getVendor },
      "erp/markPaid": { run: books.markPaid },
      "bank/transfer": { run: books.transfer },
    },
  });
  async function run() {
    const { status, summary } = await host.run({ plan });
    if (status !== "completed") throw new Error(summary ?? status);
  }
  return { run, close: host.close };
}
