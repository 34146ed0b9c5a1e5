import { copyOf, type Json } from "../common/json.ts";
import { LazyAbort } from "../common/lazy-abort.ts";
import { messageOf } from "../common/problem.ts";
import { Slots } from "../common/slots.ts";
import { bounded } from "./output.ts";
import type {
  Call,
  Connection,
  ConnectionContext,
  Exchange,
  FunctionsEndpoint,
  HostFunction,
  Offer,
  Outcome,
} from "./types.ts";

type Signals = NonNullable<Exchange["light"]>;
type End = (outcome: Outcome) => void;

const offerOf = ([name, { description, effect, inputSchema, outputSchema }]: [string, HostFunction]): Offer => ({
  name,
  description: description ?? "",
  effect: effect ?? "write",
  inputSchema: inputSchema ?? { type: "object" },
  ...(outputSchema && { outputSchema }),
});

/** Plain `JSON.stringify` would silently turn these into `null` or `{}`, or throw. */
function keepMeaning(_key: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`it holds ${value}`);
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (value instanceof Map) return Object.fromEntries(value);
  return value instanceof Set ? [...value] : value;
}

/** A function's second argument. Its signal is made when read, and is an own property so that a spread keeps it. */
class RunContext {
  static readonly #signal = {
    enumerable: true,
    get(this: RunContext): AbortSignal {
      return this.#controller.signal;
    },
  };
  declare readonly signal: AbortSignal;
  readonly #controller: LazyAbort;

  constructor(controller: LazyAbort) {
    this.#controller = controller;
    Object.defineProperty(this, "signal", RunContext.#signal);
  }
}

/** The adapter for the functions given to `createHost`. */
export function connectFunctions({ functions }: FunctionsEndpoint, context: ConnectionContext): Connection {
  const running = new Slots<() => void>();
  /** Keys of `running` that are free again. */
  const spare: number[] = [];
  let keys = 0;
  let closed = false;

  const fail = (
    kind: Exclude<Outcome["kind"], "ok" | "question">,
    code: string,
    call: Call,
    what: string,
    remedy: string,
  ): Outcome => ({
    kind,
    problem: { code, cause: `${context.entity}/${call.name} ${what}`, remedy },
  });
  const lost = (call: Call): Outcome =>
    fail("unknown", "OUTCOME_UNKNOWN", call, "was not seen to its end.", "Check whether it took effect.");

  function toOutcome(call: Call, value: unknown): Outcome {
    if (typeof value === "string") return bounded(call.name, value, value, context);
    try {
      const text = JSON.stringify(value, keepMeaning) ?? "null";
      return bounded(call.name, JSON.parse(text) as Json, text, context);
    } catch (error) {
      const what = `ran, but its result is not JSON: ${messageOf(error).split("\n", 1)[0]}.`;
      return fail("rejected", "OUTPUT_INVALID", call, what, "Return plain data from the function.");
    }
  }

  async function run(host: HostFunction, call: Call, { cancel, drop }: Signals, end: End): Promise<void> {
    const controller = new LazyAbort();
    const abort = (): void => controller.abort();
    const key = spare.pop() ?? keys++;
    const release = (): void => {
      if (running.get(key) !== leave) return;
      running.delete(key);
      spare.push(key);
      cancel.removeEventListener("abort", abort);
      drop.removeEventListener("abort", leave);
    };
    const leave = (): void => {
      release();
      end(lost(call));
      abort();
    };
    running.set(key, leave);
    cancel.addEventListener("abort", abort);
    drop.addEventListener("abort", leave);
    try {
      // A copy, so that a function which changes its arguments cannot change a retry's.
      end(toOutcome(call, await host.run(copyOf(call.args), new RunContext(controller))));
    } catch (error) {
      end(fail("reported", "TOOL_FAILED", call, `failed: ${messageOf(error)}`, "Check its arguments and its code."));
    }
    release();
  }

  function begin(call: Call, signals: Signals, end: End, reject: (error: unknown) => void): void {
    const host = Object.hasOwn(functions, call.name) ? functions[call.name] : undefined;
    if (!host) end(fail("nothing-ran", "UNKNOWN_TOOL", call, "does not exist.", "Check the function's name."));
    else if (closed || signals.cancel.aborted || signals.drop.aborted)
      end(fail("nothing-ran", "CANCELED", call, "was canceled before it began.", "Run it again if it is needed."));
    else run(host, call, signals, end).catch(reject);
  }

  return {
    describe: async () => ({ ok: true, profile: { offers: Object.entries(functions).map(offerOf), warnings: [] } }),
    invoke: (call, exchange) => new Promise(begin.bind(undefined, call, exchange.light ?? exchange)),
    // A function asks nothing and names no task.
    answer: async (call) => lost(call),
    abandon: async (call) => lost(call),
    reattach: async (call) => lost(call),
    async close(): Promise<void> {
      closed = true;
      for (const { value: leave } of running.entries()) leave();
    },
  };
}
