// The baseline: every tool of the set, our reply format, one example, one reply.
// Its strict form also has the schema list the tools, so that the model cannot make one up.
import type { Capability } from "../../src/common/capability.ts";
import { Secrets } from "../../src/common/secrets.ts";
import { Model, promptTokens } from "../../src/core/model/model.ts";
import { closed, shapeOf } from "../../src/core/model/schemas.ts";
import type { Prompt } from "../../src/core/model/types.ts";
import { checkDraft } from "../../src/core/planner/check.ts";
import { toPlan } from "../../src/core/planner/convert.ts";
import { type Draft, readDraft } from "../../src/core/planner/draft.ts";
import { defaultRunLimits } from "../../src/limits/run.ts";
import type { ModelSetting } from "../../src/plan/request.ts";
import type { Case } from "./corpus.ts";
import { type Attempt, graphOf } from "./score.ts";

const instructions =
  "Plan the tool calls that do the user's request, and reply in JSON. ${{ steps.ID.text }} is the whole result of an earlier step, and ${{ steps.ID.output.FIELD }} is one of its fields.";

// The test model carries on with "c" after ids that are letters, so the strict form names its steps.
const exampleWith = (first: string, second: string): Draft => ({
  steps: [
    { id: first, call: "shop/find_customer", with: { name: "Ana Ruiz" } },
    { id: second, call: "shop/list_orders", with: { customer_id: `\${{ steps.${first}.text }}` } },
  ],
});

/** Some results have 80 fields, and the test model's whole context is 8,192 tokens. */
const fieldsShown = 8;
/** More than any answer needs. A reply that loops ends at the first bound, and is scored. */
const [stepsMax, replyTokens] = [8, 600];

function describe({ id, description, inputSchema, outputSchema }: Capability): string {
  const args = (shapeOf(inputSchema).fields ?? []).map(({ name, required }) => (required ? name : `${name}?`));
  const results = (shapeOf(outputSchema).fields ?? []).slice(0, fieldsShown).map(({ name }) => name);
  return `- ${id} {${args.join(", ")}}${results.length > 0 ? ` -> {${results.join(", ")}}` : ""}: ${description}`;
}

function promptFor({ tools, request }: Case, takesGrammar: boolean, isStrict: boolean): Prompt {
  const example = isStrict ? exampleWith("customer", "orders") : exampleWith("a", "b");
  const text = { type: "string" };
  const name = isStrict ? { ...text, enum: tools.map(({ id }) => id) } : text;
  const call = closed({ name, arguments: { type: "object", additionalProperties: true } });
  const step = closed(takesGrammar ? { id: text, call } : { id: text, call: name, with: text });
  const flat = example.steps?.map((one) => ({ ...one, with: JSON.stringify(one.with) }));
  const nested = example.steps?.map(({ id, call, with: args }) => ({ id, call: { name: call, arguments: args } }));
  return {
    system: `${instructions}\nTools:\n${tools.map(describe).join("\n")}`,
    messages: [
      { role: "user", content: "Request: What has Ana Ruiz ordered?" },
      { role: "assistant", content: JSON.stringify({ steps: takesGrammar ? nested : flat }) },
      { role: "user", content: `Request: ${request}` },
    ],
    schema: closed({ steps: { type: "array", items: step, maxItems: stepsMax } }),
  };
}

/** A plan that fails the check is still scored, which favours the baseline. */
export async function planPlainly(
  item: Case,
  isStrict: boolean,
  setting: ModelSetting,
  signal: AbortSignal,
): Promise<Attempt> {
  const budget = { tokensLeft: 0, signal };
  const model = await Model.open(setting, new Secrets(), budget);
  const prompt = promptFor(item, model.takesGrammar, isStrict);
  budget.tokensLeft = model.takesGrammar ? promptTokens(prompt) + replyTokens : defaultRunLimits.tokens;
  const reply = await model.complete(prompt);
  if (!reply.ok && reply.text === undefined) throw new Error(`${reply.problem.cause} ${reply.problem.remedy}`);
  const read = readDraft(reply.text ?? "");
  const lookup = (id: string) => item.tools.find((tool) => tool.id === id);
  const plan = read.ok ? toPlan(read.value.steps ?? [], lookup, {}) : undefined;
  const problems = read.ok && plan ? checkDraft(read.value, plan, { lookup, offered: [], playbooks: [] }).problems : [];
  return {
    graph: graphOf(plan),
    isValid: plan !== undefined && problems.length === 0,
    tokens: model.tokens,
    log: [reply.text ?? "", ...problems.map(({ cause }) => cause)],
  };
}
