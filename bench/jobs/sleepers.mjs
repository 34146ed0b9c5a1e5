// Starts runs that sleep for 30 days: node sleepers.mjs FOLDER COUNT
import { createHost } from "../../dist/bundle/index.js";

const [root, count] = process.argv.slice(2);
const host = await createHost({ root });
const plan = { steps: { pause: { call: "host/sleep", with: { for: "30d" } } } };
let left = Number(count);

async function lane() {
  while (left-- > 0) {
    const { status } = await host.run({ plan });
    if (status !== "waiting") throw new Error(`A run is ${status}.`);
  }
}

await Promise.all(Array.from({ length: 200 }, lane));
await host.close();
