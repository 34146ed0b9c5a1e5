import { type Context, createContext, Script } from "node:vm";

/** Work, memory or time ran out. Unlike other errors, CEL's `||`, `&&`, `all` and `exists` never absorb it. */
export class LimitError extends Error {}

export const tookTooLong = (timeMs: number): LimitError =>
  new LimitError(`it took longer than the limit of ${Math.round(timeMs)} ms`);

let watchdog: { script: Script; context: Context } | undefined;

/** Times that work is begun again with twice the time, because the machine gave it little of the last. */
const restartsMax = 5;

/**
 * Interrupts `work` after about `timeMs` of processor time, even inside a regular expression. On a busy machine `work`
 * may be begun again, so it must have no effects. Each use starts a thread, so it is for risky work only.
 */
export function withTimeLimit<T>(timeMs: number, work: () => T): T {
  watchdog ??= { script: new Script("work()"), context: createContext({}) };
  const { script, context } = watchdog;
  for (let restarts = 0; ; restarts++) {
    const before = process.cpuUsage();
    context.work = work;
    try {
      return script.runInContext(context, { timeout: Math.ceil(timeMs) * 2 ** restarts, displayErrors: false }) as T;
    } catch (error) {
      if ((error as { code?: unknown }).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
      const { user, system } = process.cpuUsage(before);
      if ((user + system) / 1000 > timeMs * 0.7 || restarts === restartsMax) throw tookTooLong(timeMs);
    } finally {
      context.work = undefined;
    }
  }
}
