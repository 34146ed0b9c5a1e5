// X1: no write is sent again once it has, or may have, taken effect.
import { canonical, type JsonObject } from "../../../common/json.ts";
import { traceLimits } from "../../../limits/traces.ts";
import { inherited, type Request, type TracedCall } from "../calls.ts";
import { append, byStart, folded } from "../nesting.ts";
import { callEvent } from "../telling.ts";
import type { Ledger } from "./ledger.ts";

export const isKeyName = (name: string): boolean => /^idempotency[_-]?(key|token)$/i.test(name);

/** A name never makes a call a write, but it spares an obvious read the suspicion. */
const readVerbs = /^(get|list|search|read|fetch|find|lookup|query|describe|show|view|check|count|retrieve|browse)$/;
const writeVerbs = /^(create|update|delete|send|post|set|add|write|pay|transfer|remove|and|or|out|in)$/;

function readsByName({ target }: TracedCall): boolean {
  const words = folded((target.name ?? "").replace(/(?<=[a-z])(?=[A-Z])/g, "_")).split("_");
  return words.some((word) => readVerbs.test(word)) && !words.some((word) => writeVerbs.test(word));
}

/** The idempotency key that a call carries. */
export function keyOf({ args = {} as JsonObject, target, spans, callId }: TracedCall): string | undefined {
  if (spans[0].own?.kind === "attempt") return spans[0].own.isKeyed ? callId : undefined;
  const name = target.keyArgument ?? Object.keys(args).find(isKeyName);
  const key = name !== undefined && Object.hasOwn(args, name) ? args[name] : undefined;
  return key === undefined || key === null || key === "" ? undefined : canonical(key);
}

/** What makes two calls the same action. Undefined if the trace does not record it. */
function actionOf(call: TracedCall): string | undefined {
  const { spans, callId, print, keylessPrint } = call;
  // Two steps of a plan are two actions, whatever their arguments.
  if (spans[0].own) return callId;
  // A retry under a new key is the same action.
  if (keyOf(call) !== undefined) return keylessPrint;
  return print ?? (callId && `id ${callId}`);
}

const isInDoubt = ({ outcome }: TracedCall): boolean =>
  outcome === "unknown" || outcome === "open" || outcome === "failed";

const isResend = (first: TracedCall, again: TracedCall): boolean =>
  first.start !== undefined && again.start !== undefined && again.start >= (first.end ?? first.start);

function doubtsOf(first: TracedCall, again: TracedCall, isSameId: boolean): string[] {
  const isRecorded = isSameId || (first.print !== undefined && actionOf(first) === actionOf(again) && !first.isBlurred);
  const doubts = [
    first.effect === undefined && "no config says whether it writes",
    !isRecorded && "the trace does not hold its whole arguments",
    first.outcome === "failed" && !first.hasLanded && "its error does not say whether it ran",
    !isInDoubt(first) && !isSameId && "the second call may have been meant",
    isInDoubt(first) &&
      !isSameId &&
      !isResend(first, again) &&
      "the second call was not sent after the first had ended",
    first.spans[0].trace !== again.spans[0].trace && "the second call belongs to a later request",
    keyOf(again) !== undefined && !isSameId && "its new idempotency key may stand for a new action",
    again.outcome === "reported" && "the server refused the second call",
    first.target.keyArgument !== undefined && !first.args && "it may carry an idempotency key",
  ];
  return doubts.filter((doubt) => doubt !== false);
}

function report(first: TracedCall, again: TracedCall, ledger: Ledger): void {
  const { label } = again.target;
  const isSameId = first.callId !== undefined && first.callId === again.callId && first.print === again.print;
  const doubts = doubtsOf(first, again, isSameId && (first.print !== undefined || first.spans[0].own !== undefined));
  ledger.fault("X1", doubts.length === 0, () => {
    const before =
      isInDoubt(first) && !first.hasLanded ? "while the first call's outcome was unknown" : "after it had taken effect";
    const caveat = doubts.length > 0 ? ` This is not certain: ${doubts.join("; ")}.` : "";
    const declare =
      first.effect === undefined
        ? " If it is safe to repeat, give it `effect: read` or `idempotent` under `capabilities`."
        : "";
    return {
      subject: label,
      explanation: `${label} was sent again ${before}.${caveat}`,
      remedy: `Send one idempotency key with every attempt, or find out whether the write happened before trying again.${declare}`,
      events: [callEvent(first), callEvent(again, "as a repeat")],
    };
  });
}

/** `calls` are a request's to one capability, in order. Returns those, of them and `earlier`, that stay in doubt. */
function judgeCalls(earlier: readonly TracedCall[], calls: readonly TracedCall[], ledger: Ledger): TracedCall[] {
  const byAction = new Map(earlier.map((call) => [actionOf(call), call]));
  /** The latest call in doubt whose action is not known for sure. */
  let vague: TracedCall | undefined;
  for (const call of calls) {
    if (call.outcome === "nothing-ran") continue;
    const { label } = call.target;
    const action = actionOf(call);
    const first = (action === undefined ? undefined : byAction.get(action)) ?? vague;
    const isWrite = call.effect === "write";
    const isSameRequest = first?.spans[0].trace === call.spans[0].trace;
    const key = keyOf(call);
    // Once a call has completed, a new key is the caller's word that it means another.
    if (!first || (key !== undefined && (key === keyOf(first) || !isInDoubt(first)))) {
      if (action === undefined && calls.length > 1)
        ledger.hidden(
          "X1",
          `The trace does not hold the arguments of ${label}, so a repeat cannot be told from a new call.`,
        );
      else ledger.note("X1", isWrite ? "holds" : "not-exercised");
    } else if (
      isInDoubt(first) ? isWrite || (first.outcome !== "failed" && !readsByName(call)) : isWrite && isSameRequest
    ) {
      report(first, call, ledger);
    } else if (isSameRequest) {
      ledger.hidden(
        "X1",
        `${label} is called twice with the same arguments. Give its \`effect\` under \`capabilities\` to have that judged.`,
      );
    }
    if (first === vague) vague = undefined;
    if (call.outcome === "reported") continue;
    if (action !== undefined) byAction.set(action, call);
    if (isInDoubt(call) && call.print === undefined && !call.spans[0].own) vague = call;
  }
  return [...byAction.values()].filter(isInDoubt);
}

/** A retry after a crash is in another trace, so a conversation's calls in doubt are kept for its later requests. */
export class Repeats {
  readonly #doubts = new Map<string, TracedCall[]>();
  readonly #ledger: Ledger;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  hear({ calls }: Request): void {
    const byTarget = new Map<string, TracedCall[]>();
    for (const call of calls) {
      if (call.effect === "read" || call.effect === "idempotent")
        this.#ledger.note("X1", call.effect === "read" ? "not-exercised" : "holds");
      else append(byTarget, `${call.target.label}\n${call.target.server ?? ""}`, call);
    }
    for (const [target, same] of byTarget) {
      const [first] = same as [TracedCall];
      const session = first.spans[0].own ? undefined : inherited(first.spans[0], ({ meaning }) => meaning.session);
      const key = session === undefined ? undefined : `${session}\n${target}`;
      const earlier = key === undefined ? [] : (this.#doubts.get(key) ?? []);
      const doubts = judgeCalls(
        earlier.filter((call) => byStart(call, first) <= 0),
        same,
        this.#ledger,
      );
      if (key === undefined) continue;
      if (doubts.length > 0) this.#doubts.set(key, doubts.slice(-traceLimits.neighbours));
      else this.#doubts.delete(key);
    }
  }
}
