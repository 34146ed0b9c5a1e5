import type { Secrets } from "../common/secrets.ts";
import type { Playbook } from "../plan/types.ts";
import { decline } from "./dialogue.ts";
import { consultGuard } from "./guard.ts";
import { type Intent, namedIntent, phraseIntent } from "./intent.ts";
import { needsModel, noPlanner } from "./playbooks.ts";
import type { Core, Guard, ModelSetting, SessionStore } from "./types.ts";

export interface CoreOptions {
  model?: ModelSetting;
  playbooks: readonly Playbook[];
  guard?: Guard;
  sessions: SessionStore;
  secrets: Secrets;
}

export function createCore({ playbooks, guard }: CoreOptions): Core {
  return {
    async resolveIntent(situation) {
      if (situation.plan || situation.playbook !== undefined) return namedIntent(situation, playbooks);
      const usable = situation.noPlaybooks ? [] : playbooks;
      const stop = guard && (await consultGuard(guard, situation));
      return stop ?? phraseIntent(situation, usable) ?? decline(noPlanner(usable, situation.request ?? ""));
    },
    async plan(situation, _catalogue, json) {
      const intent = json as unknown as Intent;
      if (intent.kind === "written") return { kind: "plan", proposal: intent.proposal, tokens: 0 };
      return decline(noPlanner([], situation.request ?? ""));
    },
    word: async () => ({ tokens: 0 }),
    perform: async (_situation, call) => ({ outcome: { kind: "nothing-ran", problem: needsModel(call) }, tokens: 0 }),
  };
}
