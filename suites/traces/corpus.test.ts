import { readdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { audit } from "../../test/traces/support.ts";

if (!process.env.CORPUS) throw new Error("Set CORPUS to the corpus folder.");
const folder = resolve(process.env.CORPUS, "traces");

const time = ["get_current_time", "write_file"];

/** The format, the spans, and the tools called in order, as read from each file. None of these runs has a fault. */
const expected: Record<string, [string, number, string[]]> = {
  "any-agent.google.json": ["sdk", 7, [...time, "final_output"]],
  "any-agent.langchain.json": ["sdk", 7, time],
  "any-agent.llama_index.json": ["sdk", 9, [...time, "final_output"]],
  "any-agent.openai.json": ["sdk", 6, time],
  "any-agent.tinyagent.json": ["sdk", 8, [...time, "final_answer"]],
  "jaeger.kagent-helm.json": ["jaeger", 96, ["helm_list_releases"]],
  "jaeger.kagent-helm_2.json": ["jaeger", 72, []],
  "js-spans.vercel-ai-v6.json": ["sdk", 10, []],
  "langfuse.google-adk-2025-08-28.json": ["langfuse", 5, ["say_hello"]],
  "langfuse.langgraph-python-2025-08-22.json": ["langfuse", 9, ["Web-Search"]],
  "langfuse.openai-agents-2025-09-30.json": ["langfuse", 5, ["get_weather"]],
  "otlp.rag_earnings_agent.json": ["otlp", 18, []],
  "otlp.spec-example.json": ["otlp", 1, []],
  "tempo.kagent.json": ["tempo", 86, ["helm_list_releases"]],
};

const read = (file: string) => readFileSync(resolve(folder, file));

test("every file is listed", () => {
  expect(readdirSync(folder).sort()).toEqual(Object.keys(expected).sort());
});

test.each(Object.entries(expected))(
  "%s raises no alarm, even if every tool writes",
  async (file, [format, spans, tools]) => {
    const report = await audit(read(file), { overrides: [["*", { effect: "write" }]] });
    expect([report.faults, report.problems]).toEqual([[], []]);
    expect(report.read).toMatchObject({ formats: [format], spans, calls: tools.length });
    expect(report.of("HP1").verdict).toBe(file === "otlp.spec-example.json" ? "unobservable" : "holds");
  },
);

test.each(Object.entries(expected))(
  "%s breaks a rule that denies everything, once for each call",
  async (file, [, , tools]) => {
    const { properties } = await audit(read(file), { policy: [{ call: "*", deny: true }] });
    expect(
      properties.filter(({ id, verdict }) => id === "rule 1" && verdict === "violated").map(({ step }) => step),
    ).toEqual(tools);
  },
);

test.each(Object.keys(expected).filter((file) => file.startsWith("any-agent")))(
  "%s is judged on its order and arguments",
  async (file) => {
    const [clock, write] = ["time/get_current_time", "files/write_file"];
    const policy = [
      { call: write, precededBy: clock },
      { call: clock, precededBy: write },
      { call: clock, require: "args.timezone == 'America/New_York'" },
      { call: write, require: "args.text == '1999'" },
    ];
    const { properties } = await audit(read(file), { policy });
    expect(properties.slice(-4).map(({ verdict }) => verdict)).toEqual(["holds", "violated", "holds", "violated"]);
  },
);
