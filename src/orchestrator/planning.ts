// The host's own jobs: those that the Host Agent Core serves, and the check of a plan.

import { entityOf, matchesPattern } from "../common/capability.ts";
import { isObject, type Json } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import { localUser } from "../common/user.ts";
import type { Catalogue, IntentReply, PlanReply, Situation } from "../core/types.ts";
import type { Facts } from "../journal/entry.ts";
import { type RunRecord, targetOf } from "../journal/record.ts";
import { openingOf } from "../journal/response.ts";
import { marksOf } from "../journal/retry.ts";
import { summarize } from "../journal/summary.ts";
import { hasParts } from "../kernel/task.ts";
import type { Target, TaskSpec } from "../kernel/vocabulary.ts";
import type { Proposal } from "../plan/request.ts";
import { seenIn } from "../plan/seen.ts";
import { admitCall, admitPlan, callingSpecs, watchedTargets } from "../policy/admission.ts";
import type { PastCalls } from "../policy/formula.ts";
import type { Input, RunContext } from "./context.ts";
import { loadRetry } from "./retry.ts";
import { roundsOf } from "./rounds.ts";
import { loadUndone, specsOfUndo } from "./undo.ts";

/** `tell` is given the response so far. */
type Job = (context: RunContext, signal: () => AbortSignal, tell: (response: string) => void) => Promise<Input>;

function catalogueOf(context: RunContext): Catalogue {
  const { registry } = context.services;
  const { user, settings } = context.record.start;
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
      const standing = context.standing(id);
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

/** A plan is journalled once: with the request if the caller gave it, and else when it is first proposed. */
function toJournal({ record }: RunContext, proposal: Proposal): Facts["proposal"] {
  if (proposal === record.proposal) return undefined;
  return proposal.plan === record.start.asked.plan ? { ...proposal, plan: undefined } : proposal;
}

/** The intent to follow a written plan comes with that plan. */
const intentOf = ({ intent, proposal }: RunRecord): Json =>
  isObject(intent) && intent.kind === "written" ? ({ proposal, ...intent } as unknown as Json) : intent;

function inputOf(context: RunContext, reply: IntentReply | PlanReply): Input {
  const tokens = reply.tokens > 0 ? reply.tokens : undefined;
  const { usage } = reply;
  const seen = "seen" in reply && reply.seen?.length ? reply.seen : undefined;
  switch (reply.kind) {
    case "intent": {
      const { proposal, ...rest } = isObject(reply.intent)
        ? (reply.intent as { proposal?: unknown })
        : { proposal: undefined };
      const facts = proposal
        ? { intent: rest, proposal: toJournal(context, proposal as Proposal) }
        : { intent: reply.intent };
      return { event: { type: "intentResolved" }, facts: { tokens, usage, ...facts } };
    }
    case "question":
      return {
        event: { type: "questionRaised" },
        facts: { tokens, usage, seen, question: { ...reply.question, about: reply.about } },
      };
    case "plan": {
      const { proposal, draft } = reply;
      const event = {
        type: "planProposed",
        authored: proposal.author === "model",
        // A saved plan counts as a model's, but no model took part in this request.
        worded: proposal.modelInvolved && (proposal.plannedBy === "model" || proposal.plan.author !== "model"),
      } as const;
      return { event, facts: { tokens, usage, proposal: toJournal(context, proposal), draft } };
    }
    case "invalid":
      return {
        event: { type: "planRejected", status: "failed" },
        facts: { tokens, usage, seen, problems: reply.problems, draft: reply.draft },
      };
    case "done":
      return { event: { type: "coreStopped", status: "done" }, facts: { tokens, usage, seen, wording: reply.answer } };
    default:
      return { event: { type: "coreStopped", status: reply.kind }, facts: { tokens, usage, problems: reply.problems } };
  }
}

const resolveIntent: Job = async (context, signal) => {
  const planned = (await loadRetry(context))?.planned;
  if (!planned)
    return inputOf(context, await context.core.resolveIntent(context.situation(signal), catalogueOf(context)));
  return {
    event: { type: "intentResolved" },
    facts: { intent: planned.intent, clarifications: planned.clarifications },
  };
};

function speaking(context: RunContext, signal: () => AbortSignal, tell: (response: string) => void): Situation {
  const { record, values } = context;
  const situation = context.situation(signal);
  if (!record.start.stream) return situation;
  const opening = openingOf(record);
  let words = "";
  situation.onWords = (piece) => {
    words += piece;
    tell(values.secrets.redact(opening(words)));
  };
  return situation;
}

const plan: Job = async (context, signal, tell) => {
  const { record } = context;
  const retried = (await loadRetry(context))?.proposal;
  // A plan that a model mended would be another plan, in which nothing that was done could be recognised.
  if (retried && record.repairs.length > 0)
    return inputOf(context, { kind: "failed", problems: record.refusal, tokens: 0 });
  if (retried) return inputOf(context, { kind: "plan", proposal: retried, tokens: 0 });
  const { repairsMax, roundsMax = 1 } = record.start.settings;
  const rounds = await roundsOf(context);
  const history = {
    rounds,
    looksLeft: roundsMax - 1 - rounds.filter(({ look }) => look).length,
    seen: record.seen,
    repairs: record.repairs,
    repairsLeft: repairsMax - record.repairsUsed,
  };
  const situation = speaking(context, signal, tell);
  return inputOf(context, await context.core.plan(situation, catalogueOf(context), intentOf(record), history));
};

const word: Job = async (context, signal, tell) => {
  const { record } = context;
  // The planner's last reply may have been the response.
  if (record.wording !== undefined) return { event: { type: "responseWorded" } };
  const rounds = await roundsOf(context, true);
  const { text, tokens, usage } = await context.core.word(speaking(context, signal, tell), {
    summary: summarize(record),
    rounds,
  });
  return {
    event: { type: "responseWorded" },
    facts: { tokens, usage, wording: text, seen: text ? seenIn(rounds) : undefined },
  };
};

export const signInPrompt = (entity: string, user: string): string =>
  `${entity} needs a credential. Store one with "hostproof credentials set ${entity}${user === localUser ? "" : ` --user ${user}`}" (or "credentials login" for OAuth), then answer to go on.`;

const rejected = (status: "declined" | "failed", problems: Problem[]): Input => ({
  event: { type: "planRejected", status },
  facts: { problems },
});

const checkPlan: Job = async (context) => {
  const { services, record } = context;
  const { user, scopes, settings, undo } = record.start;
  const proposal = record.proposal as Proposal;
  if (undo) return accept(context, await specsOfUndo(context, proposal.plan), (await loadUndone(context)).record);
  const applicant = { user, scopes, scope: context.baseScope(proposal), marks: marksOf(record), placed: record.start };
  const {
    mistakes,
    refusals,
    specs: tasks,
  } = await (record.start.gateway ? admitCall : admitPlan)(proposal.plan, services.registry, services.rules, applicant);
  if (mistakes.length > 0) return rejected("failed", mistakes);
  if (refusals.length > 0) return rejected("declined", refusals);

  const retry = await loadRetry(context);
  const obstacles = obstaclesTo(context, retry ? tasks.filter(({ id }) => !retry.hasCompleted(id)) : tasks);
  const signIn = obstacles.find(({ problem }) => problem.code === "AUTH_REQUIRED");
  if (signIn && !settings.dryRun) {
    const question = { prompt: signInPrompt(signIn.entity, user), signIn: true, entity: signIn.entity };
    return { event: { type: "questionRaised" }, facts: { question } };
  }
  if (obstacles.length > 0)
    return rejected(
      "failed",
      obstacles.map(({ problem }) => problem),
    );
  return accept(context, tasks, record, Boolean(proposal.look || retry?.continues));
};

/** Unless a formula forbids it, after the calls that `past` has made. */
async function accept(context: RunContext, tasks: TaskSpec[], past: RunRecord, looks = false): Promise<Input> {
  const { settings, formulas } = context.record.start;
  const violations =
    formulas.length > 0 ? await context.services.verify(tasks, { settings, formulas, past: pastCalls(past) }) : [];
  if (violations.length > 0) return rejected("declined", violations);

  const invalid = [...watchedTargets(tasks).values()].filter((target) => context.objection(target));
  return {
    event: {
      type: "planChecked",
      tasks,
      invalid: invalid.map(({ capability }) => capability),
      ...(looks && { looks }),
    },
  };
}

/** What dooms a required step. Better to say so now than after half the plan has run. */
function obstaclesTo(context: RunContext, tasks: readonly TaskSpec[]): { entity: string; problem: Problem }[] {
  const found = new Map<string, { entity: string; problem: Problem }>();
  const { author } = context.baseScope(context.record.proposal as Proposal);
  const isValid = ({ capability }: Target): boolean => context.standing(capability).status === "valid";
  for (const { id, targets, retries, optional } of callingSpecs(tasks)) {
    if (optional || targets.some(isValid)) continue;
    // It may be back by then. The retries that a model's reads get unasked are no sign that anyone counts on that.
    if (retries > 0 && author === "user" && targets.some((target) => !context.objection(target))) continue;
    for (const { capability } of targets) {
      const standing = context.standing(capability);
      if (standing.status === "valid" || found.has(standing.problem.cause)) continue;
      found.set(standing.problem.cause, { entity: entityOf(capability), problem: { ...standing.problem, step: id } });
    }
  }
  return [...found.values()];
}

function pastCalls({ tasks }: RunRecord): PastCalls {
  const sent = tasks.filter(({ attempts, adopted, spec }) => (attempts > 0 || adopted) && !hasParts(spec));
  const idsOf = (some: typeof sent): string[] => [...new Set(some.map((task) => targetOf(task).capability))];
  return { invoked: idsOf(sent), completed: idsOf(sent.filter(({ state }) => state === "COMPLETED")) };
}

/** By the command that asks for each. */
export const hostJobs = { resolveIntent, plan, checkPlan, word };
