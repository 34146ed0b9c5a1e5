import { ProblemError } from "../../src/common/problem.ts";
import { Secrets } from "../../src/common/secrets.ts";
import { Model } from "../../src/core/model/model.ts";
import { closed } from "../../src/core/model/schemas.ts";
import type { Engine } from "../../src/host/host.ts";
import type { Ending } from "./judge.ts";

const text = { type: "string" };
const step = closed({ id: text, call: text, with: text });
const schema = closed({ steps: { type: "array", items: step }, question: text, decline: text });

const system = `Plan tool calls for the request. Reply with JSON. "with" holds the arguments as JSON in a string. \${{ steps.ID.text }} is the result of an earlier step. Fill in "question" if the request is unclear, or "decline" if the tools cannot do it.
Example: {"steps":[{"id":"a","call":"sky/forecast","with":"{\\"city\\":\\"Lima\\"}"},{"id":"b","call":"wiki/put_page","with":"{\\"page\\":\\"Trip\\",\\"body\\":\\"\${{ steps.a.text }}\\"}"}],"question":"","decline":""}`;

/** The baseline: one prompt with the tools as published, one reply, no repair. Its steps run in order, as a written plan. */
export async function runPlain(host: Engine, setting: string, request: string): Promise<Ending> {
  await host.registry.discover("local");
  const tools = host.registry
    .search("", 100)
    .map(({ id, description, inputSchema }) => `${id}: ${description} ${JSON.stringify(inputSchema.properties)}`);
  const model = await Model.open(setting, new Secrets(), {
    tokensLeft: 100_000,
    signal: AbortSignal.timeout(1_800_000),
  });
  const reply = await model.complete({
    system: `${system}\nTools:\n${tools.join("\n")}`,
    messages: [{ role: "user", content: request }],
    schema,
  });
  if (!reply.ok) return { status: "failed", response: reply.problem.cause };
  try {
    const draft = JSON.parse(reply.text) as {
      steps: Record<"id" | "call" | "with", string>[];
      question: string;
      decline: string;
    };
    if (draft.steps.length === 0)
      return draft.decline
        ? { status: "declined", response: draft.decline }
        : { status: "waiting", question: draft.question };
    const steps = draft.steps.map(({ id, call, with: args }, index) => {
      const needs = draft.steps.slice(0, index).map((earlier) => earlier.id);
      return [id, { call, with: JSON.parse(args || "{}"), needs }];
    });
    return await host.run({ plan: { steps: Object.fromEntries(steps) } });
  } catch (error) {
    if (error instanceof ProblemError || error instanceof SyntaxError)
      return { status: "failed", response: error.message };
    throw error;
  }
}
