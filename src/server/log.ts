import { type Logger, pino } from "pino";
import type { Secrets } from "../common/secrets.ts";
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
