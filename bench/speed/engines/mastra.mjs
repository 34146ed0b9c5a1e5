import { join } from "node:path";
import { Mastra } from "@mastra/core/mastra";
import { createStep, createWorkflow } from "@mastra/core/workflows";
import { LibSQLStore } from "@mastra/libsql";
import { z } from "zod";

/** A workflow with its LibSQL store. Mastra has no edges between single steps, so each layer is one `parallel`. */
export async function open(folder, layers, work) {
  const schemas = { inputSchema: z.any(), outputSchema: z.any() };
  let workflow = createWorkflow({ id: "plan", ...schemas });
  for (const layer of layers) {
    const steps = layer.map(({ id, ms }) => createStep({ id, ...schemas, execute: async () => await work(ms) }));
    workflow = steps.length === 1 ? workflow.then(steps[0]) : workflow.parallel(steps);
  }
  const storage = new LibSQLStore({ id: "bench", url: `file:${join(folder, "mastra.db")}` });
  const mastra = new Mastra({ workflows: { plan: workflow.commit() }, storage, logger: false });
  async function run() {
    const { status, error } = await (await mastra.getWorkflow("plan").createRun()).start({ inputData: {} });
    if (status !== "success") throw new Error(`The run is ${status}: ${error?.message}`);
  }
  return { run, close: () => mastra.shutdown() };
}
