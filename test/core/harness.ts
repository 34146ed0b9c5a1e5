import type { Capability } from "../../src/common/capability.ts";
import type { Json, JsonObject } from "../../src/common/json.ts";
import { Secrets } from "../../src/common/secrets.ts";
import { type CoreOptions, createCore } from "../../src/core/core.ts";
import type { Catalogue, Core, PlanReply, Situation } from "../../src/core/types.ts";
import type { PlanningHistory, Proposal } from "../../src/plan/request.ts";
import type { Plan, Playbook } from "../../src/plan/types.ts";

export function capability(
  id: string,
  effect: Capability["effect"],
  properties: JsonObject,
  more: Partial<Capability> = {},
): Capability {
  const [entity = "", name = ""] = id.split("/");
  const required = Object.keys(properties).filter((key) => !key.startsWith("opt"));
  return {
    id,
    entity,
    name,
    protocol: "mcp",
    description: `Does ${name}.`,
    effect,
    inputSchema: { type: "object", properties, required },
    ...more,
  };
}

const [text, number] = [{ type: "string" }, { type: "number" }];

export const capabilities = [
  capability("bank/balance", "read", {}, { outputSchema: { type: "object", properties: { available: number } } }),
  capability("bank/history", "read", { optLimit: number }),
  capability("bank/quote", "read", { amount: number }),
  capability("bank/transfer", "write", { to: text, amount: number, optMemo: text }),
  capability("broker/trade", "write", { text }, { protocol: "a2a" }),
  capability("mail/send", "write", { to: text, body: text }),
];

export const catalogueOf = (
  list = capabilities,
  unavailable: ReturnType<Catalogue["unavailable"]> = [],
): Catalogue => ({
  search: async (_query, limit) => list.slice(0, limit),
  lookup: (id) => list.find((entry) => entry.id === id),
  unavailable: () => unavailable,
});

export const playbook = (name: string, plan: Omit<Plan, "steps">): Playbook => ({
  name,
  plan: { name, ...plan, steps: { only: { call: "bank/balance" } } },
  locate: () => ({}),
});

export const coreWith = (options: Partial<CoreOptions> = {}): Core =>
  createCore({ playbooks: [], sessions: { turns: () => [] }, secrets: new Secrets(), ...options });

export const situationOf = (asked: string | Partial<Situation>): Situation => ({
  runId: "run",
  user: "ann",
  inputs: {},
  clarifications: [],
  tokensLeft: 1_000_000,
  signal: new AbortController().signal,
  ...(typeof asked === "string" ? { request: asked } : asked),
});

interface Setting {
  answers?: Json[];
  catalogue?: Catalogue;
  history?: Partial<PlanningHistory>;
}

/** With no repair left, what would be sent back once is asked about at once. */
const unplanned: PlanningHistory = { repairs: [], rounds: [], looksLeft: 7, repairsLeft: 0 };

/** Drives the Core as the runtime does, up to a plan, a stop, or a question with no answer left. */
export async function drive(core: Core, asked: string | Partial<Situation>, setting: Setting = {}): Promise<PlanReply> {
  const { answers = [], catalogue = catalogueOf(), history } = setting;
  const situation = situationOf(asked);
  let tokens = 0;
  for (;;) {
    const resolved = await core.resolveIntent(situation, catalogue);
    // Through JSON, as the journal would carry it.
    const intent = resolved.kind === "intent" ? JSON.parse(JSON.stringify(resolved.intent)) : null;
    const reply =
      resolved.kind === "intent"
        ? await core.plan(situation, catalogue, intent, { ...unplanned, ...history })
        : resolved;
    tokens += reply.tokens + (reply === resolved ? 0 : resolved.tokens);
    const answer = answers[situation.clarifications.length];
    if (reply.kind !== "question" || answer === undefined) return { ...reply, tokens };
    situation.clarifications.push({
      prompt: reply.question.prompt,
      about: JSON.parse(JSON.stringify(reply.about)),
      answer,
    });
  }
}

export function proposalOf(reply: PlanReply): Proposal {
  if (reply.kind !== "plan") throw new Error(`Expected a plan: ${JSON.stringify(reply)}`);
  return reply.proposal;
}

export const step = (id: string, call: string, args: JsonObject = {}, more: object = {}): object => ({
  id,
  call,
  with: args,
  ...more,
});
export const draft = (...steps: object[]): object => ({ steps });
