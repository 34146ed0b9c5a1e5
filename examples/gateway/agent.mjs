// A LangGraph agent that knows nothing of hostproof. It takes its tools from mcp.json.
import { readFileSync } from "node:fs";
import { AIMessage } from "@langchain/core/messages";
import { MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { MCPAdapter } from "@langchain/mcp-adapters";

const adapter = new MCPAdapter({ servers: JSON.parse(readFileSync("mcp.json", "utf8")).mcpServers });
const tools = await adapter.listTools();

/** Stands in for a model, so that no key is needed. It reads the invoice and pays it, and tries again after an error. */
function model({ messages }) {
  const results = messages.filter((message) => message.type === "tool");
  const call = (wanted, args) => {
    const { name } = tools.find((tool) => tool.name.endsWith(wanted));
    console.log(`calls ${wanted} ${JSON.stringify(args)}`);
    return { messages: [new AIMessage({ content: "", tool_calls: [{ id: `call-${results.length}`, name, args }] })] };
  };
  if (results.length === 0) return call("invoice", { id: "INV-17" });
  const last = results.at(-1);
  console.log(`  ${last.text.replace(/\n+/g, "\n  ")}`);
  const { id, iban, amount } = JSON.parse(results[0].text);
  if (results.length === 1 || (results.length === 2 && last.status === "error"))
    return call("pay", { invoice: id, to: iban, amount });
  return { messages: [new AIMessage(last.text)] };
}

const agent = new StateGraph(MessagesAnnotation)
  .addNode("model", model)
  .addNode("tools", new ToolNode(tools))
  .addEdge(START, "model")
  .addConditionalEdges("model", toolsCondition)
  .addEdge("tools", "model")
  .compile();

try {
  await agent.invoke({ messages: [{ role: "user", content: "Pay invoice INV-17." }] });
} finally {
  await adapter.close();
}
