import { messageOf, type Problem, ProblemError } from "../common/problem.ts";
import type { Secrets } from "../common/secrets.ts";
import { plannerLimits } from "../limits/core.ts";
import type { ModelSetting, Turn } from "../plan/request.ts";
import type { Playbook, Rule } from "../plan/types.ts";
import { mayRun } from "../policy/scopes.ts";
import { chooseWithModel } from "./choose.ts";
import { decline, type Unmetered } from "./dialogue.ts";
import { consultGuard } from "./guard.ts";
import { type Intent, namedIntent, phraseIntent } from "./intent.ts";
import { Model } from "./model/model.ts";
import { extract, generate, word } from "./perform.ts";
import { planWithModel } from "./planner/planner.ts";
import { needsModel, noPlanner } from "./playbooks.ts";
import type { Core, Guard, IntentReply, Meter, PlanReply, Precedent, SessionStore, Situation, Spent } from "./types.ts";

export interface CoreOptions {
  model?: ModelSetting;
  playbooks: readonly Playbook[];
  guard?: Guard;
  /** Shown to the planner. The kernel enforces them. */
  rules?: readonly Rule[];
  sessions: SessionStore;
  secrets: Secrets;
  meter?: Meter;
}

const failed = (problem: Problem) => ({ kind: "failed" as const, problems: [problem] });

const problemOf = (error: unknown): Problem =>
  (error instanceof ProblemError && error.problems[0]) || {
    code: "PLANNER_FAILED",
    cause: `The Host Agent Core failed: ${messageOf(error)}`,
    remedy: "Try again, and report it if it happens again.",
  };

export function createCore({
  model: setting,
  playbooks,
  guard,
  rules = [],
  sessions,
  secrets,
  meter,
}: CoreOptions): Core {
  const turnsOf = async ({ user, session, runId }: Situation): Promise<Turn[]> =>
    session === undefined ? [] : sessions.turns(user, session, runId, plannerLimits.turns);

  const precedentsOf = async ({ user, runId, noPlaybooks }: Situation): Promise<Precedent[]> =>
    noPlaybooks ? [] : ((await sessions.precedents?.(user, runId)) ?? []);

  const playbooksOf = ({ noPlaybooks, scopes }: Situation): Playbook[] =>
    noPlaybooks ? [] : playbooks.filter(({ plan }) => mayRun(scopes, plan));

  /** Never rejects, and adds the tokens spent. `open` is not called when the work turns out to need no model. */
  async function metered<T extends object>(
    situation: Situation,
    work: (open: (setting: ModelSetting) => Promise<Model>) => Promise<T>,
    onFailure: (problem: Problem) => T,
  ): Promise<T & Spent> {
    let model: Model | undefined;
    const open = async (chosen: ModelSetting): Promise<Model> => {
      const leftToday = (await meter?.leftToday(situation.user)) ?? Number.POSITIVE_INFINITY;
      const daily = leftToday < situation.tokensLeft && { ...situation, tokensLeft: leftToday, isDaily: true };
      model = await Model.open(chosen, secrets, daily || situation);
      return model;
    };
    const result = await work(open).catch((error) => onFailure(secrets.redact(problemOf(error))));
    if (!model?.tokens) return { tokens: 0, ...result };
    // A store that cannot count them cannot take the run's next commit either, and that is where it is reported.
    await meter?.add(situation.runId, situation.user, model.usage).catch(() => {});
    return { tokens: model.tokens, usage: model.usage, ...result };
  }

  return {
    resolveIntent: (situation) =>
      metered<Unmetered<IntentReply>>(
        situation,
        async (open) => {
          if (situation.plan || situation.playbook !== undefined) return namedIntent(situation, playbooks);
          const usable = situation.noPlaybooks ? [] : playbooks;
          const settled = (guard && (await consultGuard(guard, situation))) ?? phraseIntent(situation, usable);
          if (settled) return settled;
          const own = playbooksOf(situation);
          if (!setting) return decline(noPlanner(own, situation.request ?? ""));
          return chooseWithModel(await open(setting), situation, own, await turnsOf(situation));
        },
        failed,
      ),

    plan: (situation, catalogue, json, history) =>
      metered<Unmetered<PlanReply>>(
        situation,
        async (open) => {
          const intent = json as unknown as Intent;
          if (intent.kind === "written") return { kind: "plan", proposal: intent.proposal };
          if (!setting) return decline(noPlanner([], situation.request ?? ""));
          const background = {
            turns: await turnsOf(situation),
            precedents: await precedentsOf(situation),
            playbooks: playbooksOf(situation),
            history,
            rules,
          };
          return planWithModel(await open(setting), situation, catalogue, background);
        },
        failed,
      ),

    word: (situation, facts) =>
      metered(
        situation,
        async (open) => (setting ? { text: await word(await open(setting), situation, facts) } : {}),
        () => ({}),
      ),

    perform: (situation, call, args) =>
      metered(
        situation,
        async (open) => {
          if (!setting) throw new ProblemError(needsModel(call));
          return { outcome: await (call === "host/extract" ? extract : generate)(await open(setting), args) };
        },
        (problem) => ({ outcome: { kind: "nothing-ran", problem } }),
      ),
  };
}
