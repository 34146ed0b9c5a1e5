import { type Request, Router } from "express";
import type { Json } from "../../common/json.ts";
import { localUser } from "../../common/user.ts";
import type { RunOptions } from "../../host/types.ts";
import type { Run } from "../../journal/run.ts";
import { serverLimits } from "../../limits/server.ts";
import { loadRunAt } from "../../orchestrator/reading.ts";
import { approverView } from "../access.ts";
import { rowsOf, summaryOf } from "../listing.ts";
import { outlineOf } from "../outline.ts";
import { refusal } from "../refusal.ts";
import type { RunService } from "../service.ts";
import { userOf } from "./guard.ts";
import { answerBody, cancelBody, listQuery, readBody, readQuery, runQuery, startBody } from "./requests.ts";
import type { Streams } from "./stream.ts";

function keyOf(request: Request): string | undefined {
  const key = request.get("Idempotency-Key");
  if (key === undefined || (key !== "" && key.length <= serverLimits.keyChars)) return key;
  const cause = `An Idempotency-Key has 1 to ${serverLimits.keyChars} characters.`;
  throw refusal("REQUEST_INVALID", cause, "Send a UUID, or leave the header out.");
}

export function runRoutes(service: RunService, streams: Streams): Router {
  const { journals, inbox } = service;
  const router = Router();

  /** Other users' runs that wait for this user's approval. */
  const addressedTo = async (user: string): Promise<Run[]> =>
    (user === localUser ? [] : await inbox.runs())
      .filter((run) => run.user !== user)
      .map((run) => approverView(user, run))
      .filter(({ waiting }) => waiting.length > 0);

  router.post("/runs", async (request, response) => {
    const body = readBody(startBody, request.body);
    if ([body.request, body.playbook, body.plan].filter((given) => given !== undefined).length !== 1)
      throw refusal("BODY_INVALID", "A run starts from one thing.", 'Give one of "request", "playbook" and "plan".');
    const { run, repeated } = await service.start(userOf(response), body as RunOptions, keyOf(request));
    response.locals.run = run.run;
    response.status(repeated ? 200 : 202).location(`/api/runs/${run.run}`);
    response.json(run);
  });

  router.get("/runs", async (request, response) => {
    const user = userOf(response);
    const { limit, before, unfinished, view } = readQuery(listQuery, request.query);
    if (before !== undefined) await service.checkOwner(user, before);
    const rows = await rowsOf(journals, user, { limit: limit + 1, before, unfinished: unfinished === "true" });
    const page = rows.slice(0, limit);
    const next = rows.length > limit ? page.at(-1)?.run : undefined;
    if (view === "summary") {
      response.json({ runs: await Promise.all(page.map((row) => summaryOf(journals, row))), next });
      return;
    }
    const own = await Promise.all(page.map(({ run }) => service.get(user, run)));
    const others = before === undefined ? (await addressedTo(user)).slice(0, limit) : [];
    const runs = others.length > 0 ? [...others, ...own].sort((a, b) => b.started.localeCompare(a.started)) : own;
    response.json({ runs, next });
  });

  router.get("/runs/:id", async ({ params: { id }, query }, response) => {
    const user = userOf(response);
    const { at } = readQuery(runQuery, query);
    if (at !== undefined) await service.checkOwner(user, id);
    const past = at !== undefined && at < ((await journals.row(id))?.length ?? 0) - 1;
    response.json(await (past ? loadRunAt(journals, id, at) : service.get(user, id)));
  });

  router.get("/runs/:id/outline", async ({ params: { id } }, response) => {
    const { plan } = await service.get(userOf(response), id);
    response.json({ steps: plan ? outlineOf(plan) : [] });
  });

  router.get("/runs/:id/events", (request, response) => streams.serve(request.params.id, request, response));

  router.post("/runs/:id/answers", async ({ params: { id }, body }, response) => {
    const { wait, value } = readBody(answerBody, body);
    response.json(await service.answer(userOf(response), id, wait, value as Json));
  });

  router.post("/runs/:id/cancel", async ({ params: { id }, body }, response) => {
    response.json(await service.cancel(userOf(response), id, readBody(cancelBody, body).step));
  });

  router.get("/inbox", async (_request, response) => {
    response.json({ waiting: await inbox.of(userOf(response)) });
  });

  return router;
}
