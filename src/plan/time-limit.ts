import { type Context, createContext, Script } from "node:vm";

/** Work, memory or time ran out. Unlike other errors, CEL's `||`, `&&`, `all` and `exists` never absorb it. */
export class LimitError extends Error {}

let watchdog: { script: Script; context: Context } | undefined;

/** Interrupts `work`, even inside a regular expression. Each use starts a thread, so it is for risky work only. */
export function withTimeLimit<T>(timeMs: number, work: () => T): T {
  watchdog ??= { script: new Script("work()"), context: createContext({}) };
  const { script, context } = watchdog;
  context.work = work;
  try {
    return script.runInContext(context, { timeout: timeMs, displayErrors: false }) as T;
  } catch (error) {
    if ((error as { code?: unknown }).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new LimitError(`it took longer than the limit of ${timeMs / 1000} s`);
  } finally {
    context.work = undefined;
  }
}
