// Every refusal is `{ problems }`, as on the command line, with a status that follows from the first one's code.
import type { ErrorRequestHandler } from "express";
import type { Logger } from "pino";
import { messageOf, type Problem, ProblemError } from "../../common/problem.ts";
import { serverLimits } from "../../limits/server.ts";

const statuses: [RegExp, number][] = [
  [/^(UNAUTHORIZED$|SIGNATURE_)/, 401],
  [/FORBIDDEN$/, 403],
  [/^(NOT_FOUND|RUN_UNKNOWN|WAIT_UNKNOWN|FILE_UNKNOWN)$/, 404],
  [
    /^(WAIT_CLOSED|RUN_UNFINISHED|EFFECT_KNOWN|RUN_OWNED|RUN_MOVED|RUN_RETRIED|RETRY_REFUSED|KEY_REUSED|DIFF_CHANGED|TRIGGER_BUSY)$/,
    409,
  ],
  [/^(LIMIT_BODY|LIMIT_REQUEST)$/, 413],
  [/^(LIMIT_RATE|LIMIT_RUNS|LIMIT_STREAMS)$/, 429],
  [/^(INTERNAL$|JOURNAL_)/, 500],
  [/^(DRAINING$|HOST_CLOSED$|STORE_|(ENGINE|PROVIDER)_UNREACHABLE$|CONSOLE_MISSING$)/, 503],
];

function problemsOf(error: unknown): Problem[] {
  if (error instanceof ProblemError) return error.problems;
  const { type, status = 500 } = (error ?? {}) as { type?: string; status?: number };
  if (type === "entity.too.large") {
    const cause = `The body is larger than ${serverLimits.bodyBytes / 1024 / 1024} MB.`;
    return [{ code: "LIMIT_BODY", cause, remedy: "Put large data where a tool can read it." }];
  }
  if (status < 500) {
    const cause = `The request cannot be read: ${messageOf(error)}.`;
    return [{ code: "REQUEST_INVALID", cause, remedy: "Send UTF-8 JSON to a path of /openapi.json." }];
  }
  return [{ code: "INTERNAL", cause: "hostproof met an unexpected error.", remedy: "The server's log has details." }];
}

export const answerErrors =
  (log: Logger): ErrorRequestHandler =>
  (error, _request, response, _next) => {
    const problems = problemsOf(error);
    const status = statuses.find(([pattern]) => pattern.test(problems[0]?.code ?? ""))?.[1] ?? 400;
    response.locals.code = problems[0]?.code;
    if (status === 500) log.error({ err: error }, "request failed");
    if (response.headersSent) {
      response.destroy();
      return;
    }
    if (status === 401) response.set("WWW-Authenticate", 'Bearer realm="hostproof"');
    if ((status === 429 || status === 503) && !response.get("Retry-After")) response.set("Retry-After", "5");
    response.status(status).json({ problems });
  };
