// The routes of an approver: many answers at once, the record of answers, and how a wait ended.
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { Router } from "express";
import type { Json } from "../../common/json.ts";
import { serverLimits } from "../../limits/server.ts";
import type { AnswersQuery } from "../../store/answers.ts";
import type { Journals } from "../../store/store.ts";
import { csvHead, csvLine } from "../answers-csv.ts";
import type { RunService } from "../service.ts";
import { answerReports, waitReports } from "../wait-reports.ts";
import { userOf } from "./guard.ts";
import { sendJson } from "./json.ts";
import { answersBody, answersQuery, readBody, readQuery, waitsQuery } from "./requests.ts";

async function* csvOf(journals: Journals, query: AnswersQuery): AsyncGenerator<string> {
  yield csvHead;
  let { before } = query;
  do {
    const { answers, next } = await answerReports(journals, { ...query, before, limit: serverLimits.answersAtOnce });
    yield answers.map(csvLine).join("");
    before = next;
  } while (before);
}

export function answerRoutes(service: RunService): Router {
  const { journals } = service;
  const router = Router();

  router.post("/answers", async ({ body }, response) => {
    const answers = readBody(answersBody, body).answers.map((one) => ({ ...one, value: one.value as Json }));
    response.json({ results: await service.answerAll(userOf(response), answers) });
  });

  router.get("/answers", async (request, response) => {
    const { role, since, limit, format, before: cursor } = readQuery(answersQuery, request.query);
    const [at, run = "", wait = ""] = cursor?.split(".") ?? [];
    const before = cursor === undefined ? undefined : { at: Number(at), run, wait };
    const query = { user: userOf(response), role, since: since ? Date.parse(since) : undefined, before, limit };
    if (format === "csv") {
      response.attachment("answers.csv");
      await pipeline(Readable.from(csvOf(journals, query)), response);
      return;
    }
    const { answers, next } = await answerReports(journals, query);
    await sendJson(response, { answers, next: next && `${next.at}.${next.run}.${next.wait}` });
  });

  router.get("/waits", async (request, response) => {
    const ids = readQuery(waitsQuery, request.query).ids.split(",");
    const names = ids.map((id) => id.split(".")).map(([run = "", wait = ""]) => ({ run, wait }));
    await sendJson(response, { waits: await waitReports(journals, service.answerer(userOf(response)), names) });
  });

  return router;
}
