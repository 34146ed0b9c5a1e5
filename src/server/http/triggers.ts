// Webhooks, which need a signature and no token; and the lists of triggers and of notices that have not arrived.
import express, { type RequestHandler, Router } from "express";
import { ProblemError } from "../../common/problem.ts";
import { localUser } from "../../common/user.ts";
import type { Delivery } from "../../communication/webhooks.ts";
import type { Trigger, Webhook } from "../../config/triggers.ts";
import { undeliveredNotices } from "../../host/notices/undelivered.ts";
import { summarizeTrigger } from "../../host/triggers.ts";
import { serverLimits } from "../../limits/server.ts";
import { mayCall } from "../../policy/scopes.ts";
import { refusal } from "../refusal.ts";
import type { RunService } from "../service.ts";
import type { Scheduler } from "../triggers/scheduler.ts";
import { receive } from "../triggers/webhook.ts";
import { userOf } from "./guard.ts";

export function webhookRoute(service: RunService): Router {
  const find: RequestHandler<{ name: string }> = ({ params: { name } }, response, next) => {
    response.locals.trigger = service.host.settings.triggers.find((one) => one.name === name && one.kind === "webhook");
    if (response.locals.trigger) return next();
    throw refusal("NOT_FOUND", `There is no webhook "${name.slice(0, 64)}".`, "Add it under triggers in the config.");
  };
  const readBytes = express.raw({ limit: serverLimits.bodyBytes, type: () => true, inflate: false });
  return Router().post("/hooks/:name", find, readBytes, async ({ headers, body }, response) => {
    const delivery = { headers: headers as Delivery["headers"], bytes: body ?? new Uint8Array() };
    const receipt = await receive(service, response.locals.trigger as Webhook, delivery);
    response.locals.run = receipt.run;
    response.status(receipt.status === "started" || receipt.status === "delivered" ? 202 : 200).json(receipt);
  });
}

export function triggerRoutes(service: RunService, scheduler: Scheduler): Router {
  const { host } = service;
  const router = Router();
  const triggersFor = (user: string): Trigger[] =>
    host.settings.triggers.filter(
      (trigger) => trigger.user === user || mayCall(service.answerer(user).scopes, `trigger/${trigger.name}`),
    );

  router.get("/triggers", async (_request, response) => {
    const triggers = triggersFor(userOf(response)).map((trigger) => summarizeTrigger(host.store, trigger));
    response.json({ triggers: await Promise.all(triggers) });
  });

  router.post("/triggers/:name/run", async ({ params: { name } }, response) => {
    const user = userOf(response);
    const trigger = triggersFor(user).find((one) => one.name === name);
    if (!trigger) {
      const remedy = "Give one that /api/triggers lists. Another user's needs the scope trigger/NAME.";
      throw refusal("NOT_FOUND", `You have no trigger "${name.slice(0, 64)}".`, remedy);
    }
    if (trigger.kind === "webhook")
      throw refusal("TRIGGER_IS_WEBHOOK", `${name} runs only on a signed delivery.`, "Have its sender deliver again.");
    const firing = await scheduler.runNow(trigger, user);
    if (firing.problem) throw new ProblemError(firing.problem);
    response.locals.run = firing.run;
    response.status(202).json(firing);
  });

  router.get("/notices", async (_request, response) => {
    const user = userOf(response);
    response.json({ notices: await undeliveredNotices(host, user === localUser ? undefined : user) });
  });

  return router;
}
