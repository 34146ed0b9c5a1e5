import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { entrypoint, task } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";

/** LangGraph's functional API, in which a task starts as soon as its own parents have finished. */
export async function open(folder, layers, work) {
  const checkpointer = SqliteSaver.fromConnString(join(folder, "langgraph.db"));
  const step = task("step", async (ms) => await work(ms));
  const workflow = entrypoint({ name: "plan", checkpointer }, async () => {
    const done = new Map();
    for (const { id, needs, ms } of layers.flat())
      done.set(
        id,
        Promise.all(needs.map((parent) => done.get(parent))).then(() => step(ms)),
      );
    await Promise.all(done.values());
  });
  return {
    run: () => workflow.invoke({}, { configurable: { thread_id: randomUUID() } }),
    close: () => checkpointer.db.close(),
  };
}
