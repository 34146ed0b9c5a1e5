import { fileURLToPath } from "node:url";
import { NativeConnection, Worker } from "@temporalio/worker";

const worker = await Worker.create({
  connection: await NativeConnection.connect({ address: process.argv[2] }),
  taskQueue: "peer",
  workflowsPath: fileURLToPath(new URL("peer-workflow.mjs", import.meta.url)),
  activities: { nothing: async () => {} },
});
console.log("ready");
await worker.run();
