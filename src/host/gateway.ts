// A call of an outside agent, as a run of one step in a session.

import { entityOf, matchesPattern } from "../common/capability.ts";
import { canonical } from "../common/json.ts";
import { ProblemError } from "../common/problem.ts";
import { didYouMean } from "../common/suggest.ts";
import { localUser } from "../common/user.ts";
import { barePattern } from "../config/gateway.ts";
import type { Settings } from "../config/types.ts";
import type { Start } from "../journal/entry.ts";
import { gatewayLimits } from "../limits/gateway.ts";
import type { Services } from "../orchestrator/services.ts";
import { keysWithin, wholeValuesIn } from "../plan/given.ts";
import type { Matches, Plan } from "../plan/types.ts";
import { looksBack, marksAfter, unenforceableRules } from "../policy/session.ts";
import { hashOfValue, sessionKeyOf } from "../store/sessions.ts";
import { type Caller, checkRuleTargets, checkUser, type prepareStart, readInputs, startOf } from "./start.ts";
import type { RunOptions } from "./types.ts";

export const callStep = "call";

/** Its arguments are the run's inputs. */
export const planOfCall = (capability: string): Plan => ({
  name: capability,
  steps: { [callStep]: { call: capability } },
});

export function checkSessionName(name: string): string {
  if (name.trim() !== "" && name.length <= gatewayLimits.sessionChars) return name;
  const cause = `The name of a session must have from 1 to ${gatewayLimits.sessionChars} characters.`;
  throw new ProblemError({ code: "USAGE", cause, remedy: "Correct --session, or the header Hostproof-Session." });
}

/** Refuses a gateway that would offer less than it names, or let a rule go unenforced. */
export function checkGateway({ gateway, entities, policy, locate }: Settings): void {
  if (gateway.length === 0) return;
  const names = entities.map(({ name }) => name);
  const unmatched = gateway.map(barePattern).flatMap((pattern, at) => {
    if (/[/*]/.test(pattern) && names.some((name) => matchesPattern(entityOf(pattern), name))) return [];
    const hint = didYouMean(
      pattern,
      names.map((name) => `${name}/*`),
    );
    const cause = `The gateway names "${pattern}", which fits no entity's capabilities.`;
    return {
      code: "GATEWAY_UNMATCHED",
      cause,
      remedy: `Write ENTITY/TOOL or ENTITY/*.${hint}`,
      ...locate(["gateway", at]),
    };
  });
  const rules = unenforceableRules(policy).map(([at, problem]) => ({ ...problem, ...locate(["policy", at]) }));
  if (unmatched.length + rules.length > 0) throw new ProblemError([...unmatched, ...rules]);
}

/** Gives a new run what its session holds. The session's formulas are not for the monitor of one run to judge. */
export async function enterSession({ policy }: Settings, { store }: Services, start: Start): Promise<void> {
  const key = sessionKeyOf(start.user, start.session as string);
  const { inputs } = start.asked;
  const keys = [...new Set(keysWithin(inputs))].map((key) => [canonical(key), key] as const);
  const values = [...wholeValuesIn(inputs), ...keys].map(([text, place]) => ({ hash: hashOfValue(text), place }));
  const hashes = values.map(({ hash }) => hash);
  const [past, origins] = await Promise.all([
    looksBack(policy) ? store.sessions.past(key) : undefined,
    store.sessions.origins(key, hashes),
  ]);
  const matches = values.flatMap(
    ({ hash, place }): Matches => (origins.has(hash) ? [[place, origins.get(hash) ?? []]] : []),
  );
  const { formulas } = start;
  start.asked = { ...start.asked, matches };
  start.gateway = formulas.length > 0 ? { key, past, formulas } : { key };
  start.formulas = [];
  start.settings.carried = past && { marks: marksAfter(policy, past), amounts: [] };
}

/** `options.plan` is from `planOfCall`, and `options.session` from `store.sessions.open`. */
export async function prepareCall(
  settings: Settings,
  services: Services,
  run: string,
  options: RunOptions & Caller,
): ReturnType<typeof prepareStart> {
  await checkRuleTargets(settings, services.registry, checkUser(settings, options.user ?? localUser));
  const { inputs, attachments } = await readInputs(options.inputs ?? {}, settings.limits);
  const start = startOf(settings, run, { plan: options.plan as Plan, inputs }, options);
  await enterSession(settings, services, start);
  return { start, attachments };
}
