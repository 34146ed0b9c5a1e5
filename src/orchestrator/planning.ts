// The commands that the Host Agent Core serves.
import { matchesPattern } from "../../common/capability.ts";
import type { Catalogue, IntentReply, PlanReply } from "../../core/types.ts";
import type { News } from "../../journal/entry.ts";
import { turnOf } from "../../journal/results.ts";
import { summarize } from "../../journal/summary.ts";
import type { Control, Workshop } from "./workshop.ts";

function catalogueOf(shop: Workshop): Catalogue {
  const { registry } = shop.services;
  const { user, settings } = shop.record.start;
  const { scopes } = settings;
  const inScope = (id: string): boolean =>
    scopes?.every((list) => list.some((pattern) => matchesPattern(pattern, id))) ?? true;
  return {
    async search(query, limit) {
      await registry.discover(user);
      const found = registry.search(query, scopes ? Number.MAX_SAFE_INTEGER : limit, user);
      return found.filter(({ id }) => inScope(id)).slice(0, limit);
    },
    lookup(id) {
      const standing = shop.standing(id);
      return standing.status === "valid" && inScope(id) ? standing.capability : undefined;
    },
    unavailable: () =>
      registry
        .list(user)
        .entities.filter(({ status }) => status === "unreachable" || status === "quarantined")
        .map(({ name, status, problems }) => {
          const signIn = problems.some(({ code }) => code === "AUTH_REQUIRED");
          return { entity: name, why: signIn ? "sign-in" : status === "quarantined" ? "quarantined" : "down" };
        }),
  };
}

function newsOf(reply: IntentReply | PlanReply): News {
  const tokens = reply.tokens > 0 ? reply.tokens : undefined;
  switch (reply.kind) {
    case "intent":
      return { event: { type: "intentResolved" }, facts: { tokens, intent: reply.intent } };
    case "question":
      return {
        event: { type: "questionRaised" },
        facts: { tokens, question: { ...reply.question, about: reply.about } },
      };
    case "plan": {
      const { proposal, draft } = reply;
      const event = {
        type: "planProposed",
        authored: proposal.author === "model",
        worded: proposal.modelInvolved,
      } as const;
      return { event, facts: { tokens, proposal, draft } };
    }
    case "invalid":
      return {
        event: { type: "planRejected", status: "failed" },
        facts: { tokens, problems: reply.problems, draft: reply.draft },
      };
    default:
      return { event: { type: "coreStopped", status: reply.kind }, facts: { tokens, problems: reply.problems } };
  }
}

export async function resolveIntent(shop: Workshop, control: Control): Promise<News> {
  return newsOf(await shop.core.resolveIntent(shop.situation(control), catalogueOf(shop)));
}

export async function plan(shop: Workshop, control: Control): Promise<News> {
  const { record } = shop;
  const failed = record.plans.map((plan, position) => turnOf(`p${position + 1}`, record, plan));
  const history = { repairs: record.repairs, failed };
  return newsOf(await shop.core.plan(shop.situation(control), catalogueOf(shop), record.intent, history));
}

export async function word(shop: Workshop, control: Control): Promise<News> {
  const { record } = shop;
  const facts = { summary: summarize(record), output: record.output ?? null };
  const { text, tokens } = await shop.core.word(shop.situation(control), facts);
  return { event: { type: "responseWorded" }, facts: { tokens, wording: text } };
}
