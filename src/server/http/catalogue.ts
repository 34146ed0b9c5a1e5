// What the host offers, and to whom: the caller's identity, the playbooks and the Registry.
import { Router } from "express";
import { entityOf, matchesPattern } from "../../common/capability.ts";
import { localUser } from "../../config/names.ts";
import type { Engine } from "../../host.ts";
import { buildDag } from "../../plan/dag.ts";
import { isHostCall } from "../../plan/host-steps.ts";
import type { Plan } from "../../plan/types.ts";
import type { Listing } from "../../registry/types.ts";
import type { Identity, Outline, PlaybookSummary } from "../api-types.ts";
import { version } from "../package.ts";
import { refusal } from "./errors.ts";
import { userOf } from "./guard.ts";
import { readBody, trustBody } from "./requests.ts";

function outlineOf(plan: Plan): Outline[] {
  const { nodes } = buildDag(plan).dag;
  const names = (positions: number[]): string[] => positions.flatMap((position) => nodes[position]?.id ?? []);
  return nodes.map(({ id, step, needs, after }) => ({ id, call: step.call, needs: names(needs), after: names(after) }));
}

export function catalogueRoutes({ settings, registry }: Engine): Router {
  const router = Router();
  const scopesOf = (user: string): string[] | undefined => settings.users[user]?.scopes;
  const mayCall = (user: string, id: string): boolean =>
    isHostCall(id) || (scopesOf(user)?.some((scope) => matchesPattern(scope, id)) ?? true);

  async function survey(user: string): Promise<Listing> {
    const inScope = (entity: string): boolean =>
      scopesOf(user)?.some((scope) => matchesPattern(entityOf(scope), entity)) ?? true;
    await registry.discover(user, settings.entities.map(({ name }) => name).filter(inScope));
    const { entities, capabilities } = registry.list(user);
    return {
      entities: entities.filter(({ name }) => inScope(name)),
      capabilities: capabilities.filter(({ id }) => mayCall(user, id)),
    };
  }

  router.get("/me", (_request, response) => {
    const user = userOf(response);
    const model = settings.model !== undefined;
    response.json({ user, scopes: scopesOf(user), host: settings.name, version, model } satisfies Identity);
  });

  router.get("/playbooks", (_request, response) => {
    const playbooks = settings.playbooks.map(({ name, plan }): PlaybookSummary => {
      const { description, phrases = [], inputs = {} } = plan;
      return { name, description, phrases, inputs, steps: outlineOf(plan) };
    });
    response.json({ playbooks });
  });

  router.get("/registry", async (_request, response) => {
    response.json(await survey(userOf(response)));
  });

  router.post("/registry/trust", async ({ body }, response) => {
    // A pin holds for every user, so no scope can grant this.
    if (userOf(response) !== localUser)
      throw refusal("FORBIDDEN", "Only the local user can trust a capability.", "Use HOSTPROOF_TOKEN.");
    const { target, diff } = readBody(trustBody, body);
    const now = diff === undefined ? undefined : (await survey(localUser)).capabilities.find(({ id }) => id === target);
    if (diff !== now?.diff)
      throw refusal("DIFF_CHANGED", `${target} is no longer as that diff has it.`, "Read its diff again.");
    response.json({ trusted: await registry.trust(localUser, target) });
  });

  return router;
}
