// The AI SDK's own agent loop and telemetry, through OpenTelemetry's own exporter. Only the model is scripted.

import { AsyncLocalStorage } from "node:async_hooks";
import { context, ROOT_CONTEXT } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { BatchSpanProcessor, TracerProvider } from "@opentelemetry/sdk-trace";
import { generateText, stepCountIs, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { expect, test } from "vitest";
import { z } from "zod";
import { startCollector } from "./collector.ts";
import { audit } from "./support.ts";

const storage = new AsyncLocalStorage();
context.setGlobalContextManager({
  active: () => storage.getStore() ?? ROOT_CONTEXT,
  with: (active, work, self, ...args) => storage.run(active, () => work.apply(self, args)),
  bind: (_, target) => target,
  enable: () => {},
  disable: () => {},
});

async function traceOf(calls: string[], failures: Error[]): Promise<string> {
  const collector = await startCollector();
  const exporter = new OTLPTraceExporter({ url: collector.url });
  const provider = new TracerProvider({ spanProcessors: [new BatchSpanProcessor({ exporter })] });
  const turns = calls.map((toolName, index) => ({
    type: "tool-call",
    toolCallId: `c${index}`,
    toolName,
    input: '{"amount":50}',
  }));
  const model = new MockLanguageModelV3({
    doGenerate: async () => ({
      finishReason: { unified: turns.length > 0 ? "tool-calls" : "stop" },
      content: [turns.shift() ?? { type: "text", text: "Paid." }],
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    }),
  });
  const inputSchema = z.object({ amount: z.number() });
  await generateText({
    model,
    prompt: "Pay 50",
    stopWhen: stepCountIs(9),
    tools: {
      risk: tool({ inputSchema, execute: async () => "low" }),
      transfer: tool({
        inputSchema,
        execute: async () => (failures.length > 0 ? Promise.reject(failures.shift()) : "paid"),
      }),
    },
    experimental_telemetry: { isEnabled: true, tracer: provider.getTracer("agent") },
  });
  await provider.shutdown();
  return collector.file();
}

const policy = [
  { call: "bank/transfer", precededBy: "advisor/risk" },
  { call: "bank/transfer", require: "args.amount <= 50" },
];

test("an agent that pays before the risk check, and again after a time-out", async () => {
  const timeout = new DOMException("The operation was aborted due to timeout", "TimeoutError");
  const report = await audit(await traceOf(["transfer", "risk", "transfer"], [timeout]), { policy });
  expect(report.faults).toEqual(["X1 violated", "rule 1 violated"]);
  expect(report.read).toMatchObject({ traces: 1, calls: 3 });
});

test("an agent that checks first, and retries a refused connection", async () => {
  const refused = new Error("connect ECONNREFUSED 127.0.0.1:9");
  const report = await audit(await traceOf(["risk", "transfer", "transfer"], [refused]), { policy });
  expect(report.faults).toEqual([]);
  for (const id of ["HP1", "HP5", "X1", "X4", "rule 1", "rule 2"]) expect(report.of(id).verdict, id).toBe("holds");
});
