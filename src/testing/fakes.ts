// Fakes in place of entities. Each keeps its entity's protocol, and its schemas where those can be had without it.
import { entityOf } from "../common/capability.ts";
import type { JsonObject } from "../common/json.ts";
import { ProblemError } from "../common/problem.ts";
import { didYouMean } from "../common/suggest.ts";
import { connect } from "../communication/connect.ts";
import { evidenceOfStatus, failure, retryAfterOf } from "../communication/failure.ts";
import { connectFunctions, offerOf } from "../communication/functions.ts";
import { parsedOrText } from "../communication/output.ts";
import type * as Link from "../communication/types.ts";
import { badOption } from "../config/options.ts";
import type { Pins } from "../registry/pin.ts";
import type { Entity } from "../registry/types.ts";
import type { Fake, FakeContext } from "./types.ts";

/** Steps that the host has a model do. */
export const modelSteps = ["host/extract", "host/generate"];

/** Runs a fake. It is how the test host hears of each call. */
export type RunFake = (
  id: string,
  args: JsonObject,
  context: Link.FunctionContext,
  run: (context: FakeContext) => unknown,
) => Promise<unknown>;

export const definitionOf = (fake: Fake): Exclude<Fake, CallableFunction> =>
  typeof fake === "function" ? { run: fake } : fake;

export function checkFakes(fakes: Record<string, Fake>, entities: readonly Entity[]): void {
  const names = entities.map(({ name }) => name);
  for (const [id, fake] of Object.entries(fakes)) {
    if (!modelSteps.includes(id) && !(id.includes("/") && names.includes(entityOf(id)))) {
      const remedy = `Name it ENTITY/CAPABILITY. The entities are: ${names.join(", ") || "none"}.`;
      throw badOption(`The fake "${id}" is of no entity of the config.`, remedy + didYouMean(entityOf(id), names));
    }
    if (typeof (fake && definitionOf(fake))?.run !== "function")
      throw badOption(`The fake "${id}" is no function.`, "Give (args, context) => result, or { effect, run }.");
  }
}

export const noFake = (id: string): Link.Outcome =>
  failure("refused", { code: "NO_FAKE", cause: `${id} has no fake.`, remedy: `Add "${id}" to the test host's fakes.` });

/** An API's document that is a file describes it, and reading it contacts nothing. */
async function documented({ endpoint }: Entity, context: Link.ConnectionContext, signal: AbortSignal) {
  const isOnDisk = endpoint.kind === "grpc" || (endpoint.kind === "rest" && !/^https?:/i.test(endpoint.openapi));
  if (!isOnDisk) return undefined;
  // The real address may be a variable that is not set here.
  const reader = connect(
    { ...endpoint, url: `${endpoint.kind === "grpc" ? "grpcs" : "https"}://fake.invalid` },
    context,
  );
  const described = await reader.describe(signal).finally(() => reader.close());
  if (!described.ok) throw new ProblemError(described.problem);
  return described.profile.offers;
}

/** A fake has no address, so a later page's link reaches it as arguments. */
function withQueryOfLink(call: Link.Call): Link.Call {
  const query = new URLSearchParams(call.links?.at(-1)?.split("?")[1]);
  if (query.size === 0) return call;
  const given = [...query].map(([name, value]) => [name, parsedOrText(value)]);
  return { ...call, args: { ...call.args, ...Object.fromEntries(given) } };
}

/** What a REST API's reply with this status would mean. */
function withReply(outcome: Link.Outcome, { name, keyed }: Link.Call, entity: string, reply: Response): Link.Outcome {
  if (outcome.kind !== "ok") return outcome;
  const { status, headers } = reply;
  const { text } = outcome;
  if (reply.ok)
    return { ...outcome, output: parsedOrText(text), http: { status, headers: Object.fromEntries(headers) } };
  const cause = `${entity}/${name} answered HTTP ${status}: ${text}`;
  const problem = { code: "HTTP_ERROR", cause, remedy: "Its fake gave that reply." };
  return failure(evidenceOfStatus(status, keyed), problem, { words: text, retryAfterMs: retryAfterOf(headers) });
}

/** `entity`, answered by `fakes`. A function that the test host was given runs as it is, unless it has a fake. */
export function faked(entity: Entity, fakes: Record<string, Fake>, pins: Pins | undefined, runFake: RunFake): Entity {
  const { name: prefix, endpoint } = entity;
  const real = endpoint.kind === "functions" ? endpoint.functions : {};
  const own = new Map(Object.entries(real)) as Map<string, Exclude<Fake, CallableFunction>>;
  for (const [id, fake] of Object.entries(fakes)) {
    const name = id.slice(prefix.length + 1);
    if (entityOf(id) === prefix) own.set(name, { ...own.get(name), ...definitionOf(fake) });
  }

  async function describe(context: Link.ConnectionContext, signal: AbortSignal): Promise<Link.Described> {
    const known =
      (await documented(entity, context, signal)) ?? [...(pins ?? [])].map(([name, pin]) => ({ name, ...pin }));
    const offers = new Map(known.map((offer): [string, Link.Offer] => [offer.name, offer]));
    for (const [name, fake] of own) {
      if (known.length === 0) offers.set(name, offerOf([name, fake as Link.HostFunction]));
      else if (!offers.has(name)) {
        const remedy = `Correct its name, or bring hostproof.lock up to date.${didYouMean(name, offers.keys())}`;
        throw badOption(`The fake "${prefix}/${name}" is of nothing that ${prefix} offers.`, remedy);
      }
    }
    return { ok: true, profile: { offers: [...offers.values()], warnings: [] } };
  }

  function connection(context: Link.ConnectionContext): Link.Connection {
    const inProcess = (functions = {}) => connectFunctions({ kind: "functions", functions }, context);
    return {
      ...inProcess(),
      describe: (signal) => describe(context, signal),
      async invoke(asked, exchange) {
        const call = withQueryOfLink(asked);
        const id = `${prefix}/${call.name}`;
        const fake = own.get(call.name);
        if (!fake) return noFake(id);
        let reply: Response | undefined;
        const run: Link.HostFunction["run"] = async (args, given) => {
          const result = await runFake(id, call.args, given, (context) => fake.run(args, context));
          if (!(result instanceof Response)) return result;
          reply = result;
          return result.text();
        };
        const outcome = await inProcess({ [call.name]: { ...fake, run } }).invoke(call, exchange);
        return reply ? withReply(outcome, call, prefix, reply) : outcome;
      },
    };
  }

  return { name: prefix, endpoint, disabled: entity.disabled, connect: connection };
}
