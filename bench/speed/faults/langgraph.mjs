import { join } from "node:path";
import { Annotation, Command, interrupt, START, StateGraph } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";

/**
 * `careful`: each checkpoint is written before the next step, a time-out is not retried, and a start looks at the
 * invoice's thread first, and carries on from its checkpoint if it has one.
 */
export async function open({ folder, fault, careful, keyed }, { pay, mail }, signal) {
  const retryOn = (error) => !/timeout/i.test(error.name);
  const limits =
    fault === "timeout" ? { timeout: 1000, retryPolicy: { maxAttempts: 3, ...(careful && { retryOn }) } } : {};
  const checkpointer = SqliteSaver.fromConnString(join(folder, "langgraph.db"));
  const graph = new StateGraph(Annotation.Root({ result: Annotation() }))
    .addNode("approve", () => ({ result: fault === "approvers" ? interrupt("Pay?") : "" }))
    .addNode(
      "pay",
      async (_, { configurable }) => ({ result: await pay(keyed ? `${configurable.thread_id} pay` : undefined) }),
      limits,
    )
    .addNode("release", () => ({ result: fault === "waiting" ? interrupt("Mail?") : "" }))
    .addNode("mail", async () => ({ result: await mail() }))
    .addEdge(START, "approve")
    .addEdge("approve", "pay")
    .addEdge("pay", "release")
    .addEdge("release", "mail")
    .compile({ checkpointer });
  const config = { configurable: { thread_id: "INV-1" }, signal, ...(careful && { durability: "sync" }) };
  const invoke = (input) =>
    graph.invoke(input, config).then(({ __interrupt__ }) => (__interrupt__ ? "waiting" : "completed"));
  // Loads what the first call would, so that two approvers really do answer at once.
  await graph.getState(config);
  return {
    start: async () => invoke(careful && (await graph.getState(config)).createdAt ? null : { result: "" }),
    retry: () => invoke(null),
    resume: () => invoke(null),
    approve: () => invoke(new Command({ resume: "yes" })),
    close: () => checkpointer.db.close(),
  };
}
