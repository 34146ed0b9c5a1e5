// Large traces with no fault but one, in the last line, so that a reader that stops early is caught.
export const config = {
  mcpServers: { bank: { command: "bank" } },
  capabilities: { "bank/transfer": { effect: "write" }, "bank/risk": { effect: "read" } },
  policy: [
    { call: "bank/transfer", precededBy: "bank/risk" },
    { call: "bank/transfer", require: "args.amount > 0" },
    { call: "bank/transfer", total: { of: "args.amount", atMost: 1e15, per: "day" } },
  ],
};

const hex = (number, digits) => number.toString(16).padStart(digits, "0");
const nanos = (ms) => `${1_790_000_000_000 + ms}000123`;

function span(trace, id, parent, name, ms, attributes, status) {
  return {
    traceId: hex(trace, 32),
    spanId: hex(id, 16),
    parentSpanId: parent && hex(parent, 16),
    name,
    startTimeUnixNano: nanos(ms[0]),
    endTimeUnixNano: nanos(ms[1]),
    attributes: Object.entries(attributes).map(([key, stringValue]) => ({ key, value: { stringValue } })),
    status,
  };
}

function call(trace, id, parent, name, amount, status) {
  const attributes = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": name,
    "gen_ai.tool.call.arguments": JSON.stringify({ to: "ann", amount }),
  };
  return span(trace, id, parent, `execute_tool ${name}`, [id * 2, id * 2 + 1], attributes, status);
}

const batch = (...spans) => `${JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans }] }] })}\n`;
const prompt = JSON.stringify([{ role: "user", content: "Pay the invoice that came today. ".repeat(40) }]);

function request(index, hasPrompts) {
  const id = index * 8;
  const chat = (offset) =>
    span(index, id + offset, id, "chat", [id * 2, id * 2], {
      "gen_ai.operation.name": "chat",
      "gen_ai.input.messages": prompt,
    });
  const root = {
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.agent.name": "clerk",
    "gen_ai.conversation.id": `c${index}`,
  };
  return batch(
    ...(hasPrompts ? [chat(3), chat(4), chat(5)] : []),
    call(index, id + 1, id, "risk", index),
    call(index, id + 2, id, "transfer", index),
    span(index, id, undefined, "invoke_agent clerk", [id * 2, id * 2 + 15], root),
  );
}

function repeat(index) {
  const [trace, id] = [index * 8, index * 8];
  const timeout = { code: 2, message: "timed out" };
  return batch(
    call(trace, id, 1, "risk", 1),
    call(trace, id + 1, 1, "transfer", 1, timeout),
    call(trace, id + 2, 1, "transfer", 1),
  );
}

const update = (index, state) =>
  `${JSON.stringify({ statusUpdate: { taskId: hex(index, 32), contextId: hex(index, 32), status: { state: `TASK_STATE_${state}`, timestamp: new Date(1_790_000_000_000 + index).toISOString() } } })}\n`;

export const workloads = [
  { name: "requests with their prompts", line: (index) => request(index, true), fault: repeat, finds: "X1" },
  { name: "requests with no prompts", line: (index) => request(index, false), fault: repeat, finds: "X1" },
  {
    name: "one trace of tool calls",
    line: (index) => batch(call(1, index + 1, 1, index % 2 ? "risk" : "transfer", index)),
    fault: repeat,
    finds: "X1",
  },
  {
    name: "A2A task events",
    line: (index) => ["SUBMITTED", "WORKING", "COMPLETED"].map((state) => update(index, state)).join(""),
    fault: (index) => update(index, "COMPLETED") + update(index, "WORKING"),
    finds: "X6",
  },
];
