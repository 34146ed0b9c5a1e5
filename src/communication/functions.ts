import { stringifyJson } from "../common/json.ts";
import { messageOf, type Problem } from "../common/problem.ts";
import { failure } from "./failure.ts";
import { argumentsFor, resultFrom } from "./function-values.ts";
import { bounded } from "./output.ts";
import { Refused } from "./refused.ts";
import { isStandard, jsonSchemaOf, parseWith } from "./standard-schema.ts";
import type {
  Call,
  Connection,
  ConnectionContext,
  Exchange,
  FunctionContext,
  FunctionsEndpoint,
  HostFunction,
  Offer,
  Outcome,
} from "./types.ts";

/** Throws if a schema cannot be written as JSON Schema. */
export function offerOf([name, given]: [string, HostFunction]): Offer {
  const outputSchema = jsonSchemaOf(given.outputSchema, "output");
  return {
    name,
    description: given.description ?? "",
    effect: given.effect ?? "write",
    inputSchema: jsonSchemaOf(given.inputSchema, "input") ?? { type: "object" },
    ...(outputSchema && { outputSchema }),
  };
}

/**
 * The adapter for the functions given to `createHost`. A signal costs more than the rest of a call, so the exchange's
 * are read only once a function reads its own. Until then the caller must itself stop listening on a drop, and it must
 * not invoke a call that is canceled already.
 */
export function connectFunctions({ functions }: FunctionsEndpoint, context: ConnectionContext): Connection {
  /** For each running call, the way to stop waiting for it. */
  const running = new Set<() => void>();
  let closed = false;

  const problem = (code: string, call: Call, what: string, remedy: string): Problem => ({
    code,
    cause: `${context.entity}/${call.name} ${what}`,
    remedy,
  });
  const lost = (call: Call): Outcome =>
    failure(
      "interrupted",
      problem("OUTCOME_UNKNOWN", call, "was not seen to its end.", "Check whether it took effect."),
    );

  function thrown(call: Call, error: unknown): Outcome {
    const what = `failed: ${messageOf(error)}`;
    const usual = "Check its arguments and its code.";
    // Its message is not searched for signs of a time-out: the function has said that it did nothing.
    if (error instanceof Refused) return failure("refused", problem("TOOL_FAILED", call, what, usual));
    const inDoubt = "Check whether it took effect. A function that has done nothing can say so by throwing Refused.";
    return failure("internal-error", problem("TOOL_FAILED", call, what, call.effect === "read" ? usual : inDoubt));
  }

  async function returned(call: Call, value: unknown): Promise<Outcome> {
    if (typeof value === "string") return bounded(call.name, value, value, context);
    try {
      const { output, files } = await resultFrom(value, call.files);
      const isFile = files[0]?.file === output;
      return bounded(call.name, output, isFile ? "" : stringifyJson(output), context, files);
    } catch (error) {
      const what = `ran, but its result is not JSON: ${messageOf(error).split("\n", 1)[0]}.`;
      return { kind: "rejected", problem: problem("OUTPUT_INVALID", call, what, "Return plain data or bytes.") };
    }
  }

  async function perform(host: HostFunction, call: Call, given: FunctionContext): Promise<Outcome> {
    const { inputSchema, outputSchema } = host;
    const copy = argumentsFor(call.args, call.files);
    const args = isStandard(inputSchema) ? await parseWith(inputSchema, copy) : { value: copy };
    if ("wrong" in args) {
      const what = `was not called, as its arguments break its schema: ${args.wrong}.`;
      const remedy = 'Correct "with", or the step or input that the value comes from.';
      return failure("refused", problem("ARGUMENTS_INVALID", call, what, remedy));
    }
    const value = await host.run(args.value, given);
    const result = isStandard(outputSchema) ? await parseWith(outputSchema, value) : { value };
    if (!("wrong" in result)) return returned(call, result.value);
    const what = `ran, but its result breaks its output schema: ${result.wrong}.`;
    return { kind: "rejected", problem: problem("OUTPUT_INVALID", call, what, "Correct the function or its schema.") };
  }

  async function run(host: HostFunction, call: Call, exchange: Exchange, end: (outcome: Outcome) => void) {
    let controller: AbortController | undefined;
    let unlisten: (() => void) | undefined;
    let left = false;
    const abort = (): void => controller?.abort();
    const finish = (outcome: Outcome): void => {
      running.delete(leave);
      unlisten?.();
      end(outcome);
    };
    const leave = (): void => {
      left = true;
      finish(lost(call));
      abort();
    };
    const listen = ({ cancel, drop }: Exchange): void => {
      cancel.addEventListener("abort", abort);
      drop.addEventListener("abort", leave);
      unlisten = () => {
        cancel.removeEventListener("abort", abort);
        drop.removeEventListener("abort", leave);
      };
      if (drop.aborted) leave();
      else if (cancel.aborted) abort();
    };
    const { caller = { run: "", step: "", user: "" } } = call;
    const given: FunctionContext = {
      run: caller.run,
      step: caller.step,
      user: caller.user,
      idempotencyKey: call.actionId,
      get signal(): AbortSignal {
        if (controller) return controller.signal;
        controller = new AbortController();
        if (running.has(leave)) listen(exchange);
        else if (left) abort();
        return controller.signal;
      },
    };
    running.add(leave);
    exchange.whenDropped?.(leave);
    try {
      finish(await perform(host, call, given));
    } catch (error) {
      finish(thrown(call, error));
    }
  }

  function invoke(call: Call, exchange: Exchange): Promise<Outcome> {
    const host = Object.hasOwn(functions, call.name) ? functions[call.name] : undefined;
    if (host && !closed) return new Promise((end, reject) => void run(host, call, exchange, end).catch(reject));
    const why = host
      ? problem("CANCELED", call, "was canceled before it began.", "Retry the run if it is still wanted.")
      : problem("UNKNOWN_TOOL", call, "does not exist.", "Check the function's name.");
    return Promise.resolve(failure("unsent", why));
  }

  return {
    describe: async () => ({ ok: true, profile: { offers: Object.entries(functions).map(offerOf), warnings: [] } }),
    invoke,
    // A function asks nothing and names no task.
    answer: async (call) => lost(call),
    abandon: async (call) => lost(call),
    reattach: async (call) => lost(call),
    async close(): Promise<void> {
      closed = true;
      for (const leave of running) leave();
    },
  };
}
