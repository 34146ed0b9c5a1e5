import { setImmediate as nextTurn } from "node:timers/promises";
import { type Request, Router } from "express";
import type { Json } from "../../common/json.ts";
import { localUser } from "../../common/user.ts";
import { checkKey } from "../../host/idempotency.ts";
import { findRuns } from "../../host/search.ts";
import type { RunOptions, RunSearch } from "../../host/types.ts";
import type { Run } from "../../journal/run.ts";
import { serverLimits } from "../../limits/server.ts";
import { loadListedRun, loadRunAt } from "../../orchestrator/reading.ts";
import { approverView, ownerView } from "../access.ts";
import { dialogueOf } from "../dialogue.ts";
import { summariesOf } from "../listing.ts";
import { outlineOf } from "../outline.ts";
import { refusal } from "../refusal.ts";
import type { RunService } from "../service.ts";
import { timelineOf } from "../timeline.ts";
import { userOf } from "./guard.ts";
import { sendJson } from "./json.ts";
import {
  answerBody,
  cancelBody,
  emptyBody,
  eventBody,
  listQuery,
  readBody,
  readQuery,
  runQuery,
  settleBody,
  startBody,
  timelineQuery,
} from "./requests.ts";
import type { Streams } from "./stream.ts";

function keyOf(request: Request): string | undefined {
  const key = request.get("Idempotency-Key");
  return key === undefined ? undefined : checkKey(key);
}

export function runRoutes(service: RunService, streams: Streams): Router {
  const { journals, inbox } = service;
  const router = Router();

  /** Other users' runs that wait for this user's approval. */
  const addressedTo = async (user: string): Promise<Run[]> =>
    (user === localUser ? [] : await inbox.runs())
      .filter((run) => run.user !== user)
      .map((run) => approverView(service.answerer(user), run))
      .filter(({ waiting }) => waiting.length > 0);

  router.post("/runs", async (request, response) => {
    const body = readBody(startBody, request.body);
    if ([body.request, body.playbook, body.plan].filter((given) => given !== undefined).length !== 1)
      throw refusal("BODY_INVALID", "A run starts from one thing.", 'Give one of "request", "playbook" and "plan".');
    const { run, repeated } = await service.start(userOf(response), body as RunOptions, keyOf(request));
    response.locals.run = run.run;
    response.status(repeated ? 200 : 202).location(`/api/runs/${run.run}`);
    await sendJson(response, run);
  });

  router.get("/runs", async (request, response) => {
    const user = userOf(response);
    const { limit, before, unfinished, view, unknown, ...filters } = readQuery(listQuery, request.query);
    if (before !== undefined) await service.checkOwner(user, before);
    const rows = await findRuns(service.host.store, {
      ...(filters as RunSearch),
      unfinished: unfinished === "true",
      unknown: unknown && unknown === "true",
      user: user === localUser ? undefined : user,
      limit: limit + 1,
      before,
    });
    const page = rows.slice(0, limit);
    const next = rows.length > limit ? page.at(-1)?.run : undefined;
    if (view === "summary") {
      response.json({ runs: await summariesOf(service.host.store, page), next });
      return;
    }
    const own: Run[] = [];
    for (const row of page)
      own.push(ownerView(service.answerer(user), await nextTurn(await loadListedRun(journals, row))));
    // A search reads what a run holds, which an approver may not.
    const isSearch = unknown !== undefined || Object.keys(filters).length > 0;
    const others = before === undefined && !isSearch ? (await addressedTo(user)).slice(0, limit) : [];
    const runs = others.length > 0 ? [...others, ...own].sort((a, b) => b.started.localeCompare(a.started)) : own;
    await sendJson(response, { runs, next });
  });

  router.get("/runs/:id", async ({ params: { id }, query }, response) => {
    const user = userOf(response);
    const { at } = readQuery(runQuery, query);
    if (at !== undefined) await service.checkOwner(user, id);
    const past = at !== undefined && at < ((await journals.row(id))?.length ?? 0) - 1;
    const { runValueBytes } = serverLimits;
    if (past)
      await sendJson(
        response,
        ownerView(service.answerer(user), await loadRunAt(journals, id, at, { valueBytesMax: runValueBytes })),
      );
    else await sendJson(response, await service.get(user, id, runValueBytes));
  });

  router.get("/runs/:id/steps/:step", async ({ params: { id, step } }, response) => {
    await sendJson(response, await service.step(userOf(response), id, step));
  });

  router.get("/runs/:id/files/:hash", async ({ params: { id, hash } }, response) => {
    const { file, bytes } = await service.file(userOf(response), id, hash);
    // A peer chose the bytes and their type. As a page of this origin they could read the console's token.
    response.attachment(Buffer.from(file.name.slice(0, serverLimits.keyChars)).toString());
    response.set({
      "Content-Type": "application/octet-stream",
      "Content-Security-Policy": "sandbox; default-src 'none'",
    });
    response.end(bytes);
  });

  router.get("/runs/:id/outline", async ({ params: { id } }, response) => {
    const { plan } = await service.get(userOf(response), id);
    response.json({ steps: plan ? outlineOf(plan) : [] });
  });

  router.get("/runs/:id/dialogue", async ({ params: { id } }, response) => {
    await service.checkOwner(userOf(response), id);
    await sendJson(response, await dialogueOf(journals, id));
  });

  router.get("/runs/:id/timeline", async ({ params: { id }, query }, response) => {
    await service.checkOwner(userOf(response), id);
    await sendJson(response, await timelineOf(journals, id, readQuery(timelineQuery, query).before));
  });

  router.get("/runs/:id/events", (request, response) => streams.serve(request.params.id, request, response));

  router.post("/runs/:id/answers", async ({ params: { id }, body }, response) => {
    const { wait, value, reason } = readBody(answerBody, body);
    await sendJson(response, await service.answer(userOf(response), id, wait, value as Json, { reason }));
  });

  router.post("/runs/:id/settle", async ({ params: { id }, body }, response) => {
    const user = userOf(response);
    const { step, outcome } = readBody(settleBody, body);
    await service.checkOwner(user, id);
    await service.host.settle(id, step, outcome, { user });
    await sendJson(response, await service.get(user, id, serverLimits.runValueBytes));
  });

  for (const how of ["retry", "execute"] as const)
    router.post(`/runs/:id/${how}`, async ({ params: { id }, body }, response) => {
      readBody(emptyBody, body);
      const run = await service.retry(userOf(response), id, how === "execute");
      response.status(202).location(`/api/runs/${run.run}`);
      await sendJson(response, run);
    });

  router.post("/runs/:id/cancel", async ({ params: { id }, body }, response) => {
    const { step, undo } = readBody(cancelBody, body);
    await sendJson(response, await service.cancel(userOf(response), id, step, undo));
  });

  router.post("/events", async (request, response) => {
    const { name, key, data } = readBody(eventBody, request.body);
    const options = { user: userOf(response), id: keyOf(request), detached: true };
    // Not which runs waited for it: they may be another user's.
    const { status } = await service.host.signal(name, key as string, data, options);
    response.status(202).json({ status });
  });

  router.get("/inbox", async (_request, response) => {
    await sendJson(response, { waiting: await inbox.of(service.answerer(userOf(response))) });
  });

  return router;
}
