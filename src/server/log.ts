import { type Logger, pino } from "pino";
import { problemsFrom } from "../common/problem.ts";
import type { Secrets } from "../common/secrets.ts";
import type { NoticeLog } from "../host/notices/types.ts";
import type { RetentionLog } from "../host/retention.ts";
import { serverLimits } from "../limits/server.ts";

/** One JSON object a line, on stderr. */
export const createLog = (level: string, secrets: Secrets): Logger =>
  pino(
    { level, base: undefined, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    {
      write(line) {
        if (process.stderr.writableLength < serverLimits.logBacklogBytes)
          process.stderr.write(secrets.redactText(line));
      },
    },
  );

export const noticeLogOf = (log: Logger): NoticeLog => ({
  undelivered: ({ problem, ...about }) => log.warn({ ...about, code: problem.code }, "notice not delivered"),
  dropped: () => log.error("old notices dropped undelivered"),
  failed: (error) => log.error({ problems: problemsFrom(error) }, "outbox cannot be read"),
});

export const retentionLogOf = (log: Logger): RetentionLog => ({
  pruned: (runs) => log.info({ runs }, "old runs removed"),
  failed: (error) => log.error({ problems: problemsFrom(error) }, "old runs cannot be removed"),
});
