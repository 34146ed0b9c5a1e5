import type { Protocol } from "../common/capability.ts";
import { messageOf, type Problem, unreachable } from "../common/problem.ts";
import { type Evidence, failure } from "./failure.ts";
import type { Connection, ConnectionContext, Endpoint, Outcome } from "./types.ts";

const protocols = {
  "mcp-stdio": "mcp",
  "mcp-http": "mcp",
  a2a: "a2a",
  rest: "rest",
  grpc: "grpc",
  functions: "function",
} as const satisfies Record<Endpoint["kind"], Protocol>;

export const protocolOf = (endpoint: Endpoint): Protocol => protocols[endpoint.kind];

async function load(endpoint: Endpoint, context: ConnectionContext): Promise<Connection> {
  switch (endpoint.kind) {
    case "mcp-stdio":
    case "mcp-http":
      return (await import("./mcp/index.ts")).connectMcp(endpoint, context);
    case "a2a":
      return (await import("./a2a/index.ts")).connectA2a(endpoint, context);
    case "rest":
      return (await import("./rest/index.ts")).connectRest(endpoint, context);
    case "grpc":
      return (await import("./grpc/index.ts")).connectGrpc(endpoint, context);
    case "functions":
      return (await import("./functions.ts")).connectFunctions(endpoint, context);
    default:
      return unreachable(endpoint);
  }
}

/** A connection whose adapter, with its libraries, loads when it is first used. */
export function connect(endpoint: Endpoint, context: ConnectionContext): Connection {
  let loading: Promise<Connection> | undefined;
  let loaded: Connection | undefined;
  let closed = false;

  const adapter = (): Promise<Connection> => {
    if (closed) return Promise.reject(new Error("it is closed"));
    loading ??= load(endpoint, context).then((connection) => (loaded = connection));
    return loading;
  };
  const broken = (error: unknown): Problem => ({
    code: "CONNECTION_FAILED",
    cause: `The connection to ${context.entity} cannot be used: ${messageOf(error)}.`,
    remedy: "Check the entity's settings, and try again.",
  });
  const lost = (error: unknown): Outcome => failure("internal-error", broken(error));
  // Only a failure to load the adapter proves that a call was not sent.
  const forward = (unloaded: Evidence, use: (to: Connection) => Promise<Outcome>): Promise<Outcome> =>
    adapter()
      .then(use, (error): Outcome => failure(unloaded, broken(error)))
      .catch(lost);

  return {
    describe: (signal) =>
      adapter()
        .then((to) => to.describe(signal))
        .catch((error) => ({ ok: false, problem: broken(error) })),
    list: (...args) =>
      adapter()
        .then((to) => to.list?.(...args) ?? [])
        .catch((error) => {
          context.log(broken(error).cause);
          return [];
        }),
    subscribe: (...args) =>
      adapter()
        .then((to) => to.subscribe?.(...args))
        .catch(broken),
    invoke(call, exchange) {
      if (!loaded || closed) return forward("unsent", (to) => to.invoke(call, exchange));
      try {
        return loaded.invoke(call, exchange).catch(lost);
      } catch (error) {
        return Promise.resolve(lost(error));
      }
    },
    answer: (...args) => forward("interrupted", (to) => to.answer(...args)),
    abandon: (...args) => forward("interrupted", (to) => to.abandon(...args)),
    reattach: (...args) => forward("interrupted", (to) => to.reattach(...args)),
    async close(): Promise<void> {
      closed = true;
      await (await loading?.catch(() => undefined))?.close();
    },
  };
}
