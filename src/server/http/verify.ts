import type { RequestHandler } from "express";
import { parseDocument } from "../../common/document.ts";
import type { JsonObject } from "../../common/json.ts";
import type { Engine } from "../../host/host.ts";
import { checkRuleTargets, findPlaybook } from "../../host/start.ts";
import { verifyPlan } from "../../host/verify-plan.ts";
import { readPlan } from "../../plan/format.ts";
import type { Locate, Plan } from "../../plan/types.ts";
import type { PlanReport } from "../api-types.ts";
import { outlineOf } from "../outline.ts";
import { refusal } from "../refusal.ts";
import { userOf } from "./guard.ts";
import { readBody, verifyBody } from "./requests.ts";

function readSource(source: string): { plan: Plan; locate?: Locate } {
  const { value, locate } = parseDocument(source, "source");
  return { plan: readPlan(value, locate), locate };
}

export const verifyRoute =
  ({ settings, registry }: Engine): RequestHandler =>
  async (request, response) => {
    const user = userOf(response);
    const { playbook, plan: posted, source, inputs } = readBody(verifyBody, request.body);
    if ([playbook, posted, source].filter((given) => given !== undefined).length !== 1)
      throw refusal("BODY_INVALID", "One plan is checked at a time.", 'Give one of "playbook", "plan" and "source".');
    const { plan, locate } =
      source === undefined ? (findPlaybook(settings, playbook) ?? { plan: readPlan(posted) }) : readSource(source);
    await checkRuleTargets(settings, registry, user);
    const proof = await verifyPlan(settings, registry, plan, { user, locate, inputs: inputs as JsonObject });
    response.json({ ...proof, plan, steps: outlineOf(plan) } satisfies PlanReport);
  };
