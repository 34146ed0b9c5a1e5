// What the host offers, and to whom: the caller's identity, the playbooks and the Registry.
import { Router } from "express";
import { entityOf, matchesPattern } from "../../common/capability.ts";
import { localUser } from "../../common/user.ts";
import type { Engine } from "../../host/host.ts";
import { answererOf } from "../../policy/approvers.ts";
import { mayCall } from "../../policy/scopes.ts";
import type { Listing } from "../../registry/types.ts";
import { playbooksFor } from "../access.ts";
import type { Identity, PlaybookSummary } from "../api-types.ts";
import { outlineOf } from "../outline.ts";
import { version } from "../package.ts";
import { refusal } from "../refusal.ts";
import { userOf } from "./guard.ts";
import { sendJson } from "./json.ts";
import { readBody, trustBody } from "./requests.ts";

export function catalogueRoutes(host: Engine): Router {
  const router = Router();
  const scopesOf = (user: string): readonly string[] | undefined => answererOf(host.settings.users, user).scopes;

  async function survey(user: string): Promise<Listing> {
    const inScope = (entity: string): boolean =>
      scopesOf(user)?.some((scope) => matchesPattern(entityOf(scope), entity)) ?? true;
    await host.registry.discover(user, host.settings.entities.map(({ name }) => name).filter(inScope));
    const { entities, capabilities } = host.registry.list(user);
    return {
      entities: entities.filter(({ name }) => inScope(name)),
      capabilities: capabilities.filter(({ id }) => mayCall(scopesOf(user), id)),
    };
  }

  router.get("/me", (_request, response) => {
    const user = userOf(response);
    const model = host.settings.model !== undefined;
    const signedIn = (user !== localUser && !host.settings.users[user]?.token) || undefined;
    const answerer = answererOf(host.settings.users, user);
    response.json({ ...answerer, signedIn, host: host.settings.name, version, model } satisfies Identity);
  });

  router.get("/playbooks", (_request, response) => {
    const playbooks = playbooksFor(host.settings, userOf(response)).map(({ name, plan }): PlaybookSummary => {
      const { description, phrases = [], inputs = {} } = plan;
      return { name, description, phrases, inputs, steps: outlineOf(plan) };
    });
    return sendJson(response, { playbooks });
  });

  router.get("/registry", async (_request, response) => {
    await sendJson(response, await survey(userOf(response)));
  });

  router.post("/registry/trust", async ({ body }, response) => {
    // A pin holds for every user, so no scope can grant this.
    if (userOf(response) !== localUser)
      throw refusal("FORBIDDEN", "Only the local user can trust a capability.", "Use HOSTPROOF_TOKEN.");
    const { target, diff } = readBody(trustBody, body);
    response.json({ trusted: await host.registry.trust(localUser, target, diff) });
  });

  return router;
}
