// hostproof on Stripe's and GitHub's real OpenAPI documents. Every call goes to a mock on loopback.
//   node bench/apis/run.mjs [load] [payment] [examples]
import { checkExamples } from "./examples.mjs";
import { measureLoad } from "./load.mjs";
import { payOnce } from "./payment.mjs";

const parts = { load: measureLoad, payment: payOnce, examples: checkExamples };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts);
for (const name of chosen) {
  if (!Object.hasOwn(parts, name)) throw new Error(`Choose among ${Object.keys(parts).join(", ")}.`);
  await parts[name]();
}
process.exit(); // The mocks may hold idle connections.
