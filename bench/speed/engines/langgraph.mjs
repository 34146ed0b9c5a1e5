import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { Annotation, START, StateGraph } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";

/**
 * A StateGraph with its SQLite saver. It is compiled once, outside the timing.
 * `durable`: as in hostproof, nothing starts until what came before is synced to the disk.
 */
export async function open(folder, layers, work, { durable } = {}) {
  const builder = new StateGraph(Annotation.Root({ last: Annotation({ reducer: (_, output) => output }) }));
  for (const { id, ms } of layers.flat()) builder.addNode(id, async () => ({ last: await work(ms) }));
  for (const { id, needs } of layers.flat()) builder.addEdge(needs.length > 1 ? needs : (needs[0] ?? START), id);
  const checkpointer = SqliteSaver.fromConnString(join(folder, "langgraph.db"));
  if (durable) checkpointer.db.pragma("synchronous = FULL");
  const settings = { recursionLimit: layers.length + 2, ...(durable && { durability: "sync" }) };
  const graph = builder.compile({ checkpointer });
  return {
    run: () => graph.invoke({ last: 0 }, { configurable: { thread_id: randomUUID() }, ...settings }),
    close: () => checkpointer.db.close(),
  };
}
