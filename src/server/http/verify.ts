import { setImmediate as nextTurn } from "node:timers/promises";
import type { RequestHandler } from "express";
import { parseDocument } from "../../common/document.ts";
import type { Engine } from "../../host/host.ts";
import { checkRuleTargets, findPlaybook } from "../../host/start.ts";
import { verifyPlan } from "../../host/verify-plan.ts";
import { serverLimits } from "../../limits/server.ts";
import type { PropertyReport } from "../../logic/report.ts";
import { describeFiles, fileInputsOf } from "../../plan/file-inputs.ts";
import { readPlan } from "../../plan/format.ts";
import type { Locate, Plan } from "../../plan/types.ts";
import { answererOf } from "../../policy/approvers.ts";
import { mayCall } from "../../policy/scopes.ts";
import { playbooksFor } from "../access.ts";
import type { PlanReport } from "../api-types.ts";
import { outlineOf } from "../outline.ts";
import { refusal } from "../refusal.ts";
import { withUploads } from "../uploads.ts";
import { userOf } from "./guard.ts";
import { sendJson } from "./json.ts";
import { readBody, verifyBody } from "./requests.ts";

function readSource(source: string): { plan: Plan; locate?: Locate } {
  if (source.length > serverLimits.sourceChars) {
    const cause = `A plan given as text may have ${serverLimits.sourceChars} characters here.`;
    throw refusal("LIMIT_BODY", cause, 'Post it in JSON as "plan", or check the file with "hostproof verify".');
  }
  const { value, locate } = parseDocument(source, "source");
  return { plan: readPlan(value, locate), locate };
}

/** A formula of the policy that names a call outside the scopes is shown only if it stands in this plan's way. */
const concerns = (scopes: readonly string[] | undefined, { formula, verdict }: PropertyReport): boolean =>
  (verdict !== "holds" && verdict !== "not-exercised") ||
  (formula.match(/[\w.*-]+\/[^\s"',()]+/g) ?? []).every((id) => mayCall(scopes, id));

export const verifyRoute =
  (host: Engine): RequestHandler =>
  async (request, response) => {
    const { settings, registry } = host;
    const user = userOf(response);
    const { playbook, plan: posted, source, inputs: given = {} } = readBody(verifyBody, request.body);
    if ([playbook, posted, source].filter((given) => given !== undefined).length !== 1)
      throw refusal("BODY_INVALID", "One plan is checked at a time.", 'Give one of "playbook", "plan" and "source".');
    const named = findPlaybook({ ...settings, playbooks: playbooksFor(settings, user) }, playbook);
    const { plan, locate } = source === undefined ? (named ?? { plan: readPlan(posted) }) : readSource(source);
    const inputs = await describeFiles(withUploads(given, fileInputsOf({ plan }, [])));
    await checkRuleTargets(settings, registry, user);
    await nextTurn();
    const proof = await verifyPlan(settings, registry, plan, { user, locate, inputs });
    await nextTurn();
    const { scopes } = answererOf(settings.users, user);
    const properties = proof.properties.filter((property) => concerns(scopes, property));
    await sendJson(response, { ...proof, properties, plan, steps: outlineOf(plan) } satisfies PlanReport);
  };
