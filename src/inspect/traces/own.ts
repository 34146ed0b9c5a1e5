// What hostproof's own spans add to the conventions: the host's phases, and each sub-task's lifecycle.
import { type Meaning, meaningOf } from "./conventions.ts";
import type { Observed } from "./outcome.ts";
import { firstOf, type Span } from "./span.ts";

export interface Mark {
  name: string;
  time: bigint;
}

export type Own =
  | { kind: "run"; marks: Mark[] }
  | {
      kind: "step";
      marks: Mark[];
      name: string;
      needs: string[];
      after: string[];
      isExternal: boolean;
      hasCause: boolean;
    }
  | { kind: "attempt"; isKeyed: boolean };

const outcomes = new Map<string | undefined, Observed>([
  ["nothing-ran", "nothing-ran"],
  ["reported", "reported"],
  ["unknown", "unknown"],
  ["rejected", "accepted"],
]);

function namesIn({ attributes }: Span, key: string): string[] {
  let value = attributes.get(key);
  // Jaeger keeps a list as text.
  if (typeof value === "string") value = value.match(/(?<=")[^",]+(?=")/g);
  return Array.isArray(value) ? value.map(String) : [];
}

const marksOf = ({ events }: Span): Mark[] =>
  events.flatMap(({ name, time }) => (time === undefined ? [] : { name, time }));

function attemptOf(span: Span, capability: string): { own: Own; meaning: Meaning } | undefined {
  const meaning = meaningOf(span);
  if (!meaning) return undefined;
  const read = (key: string): string | undefined => firstOf(span.attributes, `hostproof.${key}`);
  meaning.capability = capability;
  meaning.print = read("args.hash")?.slice(0, 16);
  meaning.protocol = (["mcp", "a2a"] as const).find((name) => name === read("protocol"));
  meaning.effect = (["read", "idempotent", "write"] as const).find((name) => name === read("effect"));
  meaning.outcome = outcomes.get(read("failure")) ?? meaning.outcome;
  return { own: { kind: "attempt", isKeyed: span.attributes.get("hostproof.keyed") === true }, meaning };
}

/** Nothing, for another system's span. */
export function ownOf(span: Span): { own?: Own; meaning?: Meaning } {
  const { attributes, events } = span;
  const capability = firstOf(attributes, "hostproof.capability");
  if (capability) return attemptOf(span, capability) ?? {};
  // A store that drops events leaves only what the conventions say.
  if (events.length === 0) return {};
  if (attributes.has("hostproof.run.id")) return { own: { kind: "run", marks: marksOf(span) } };
  const [name, call] = [firstOf(attributes, "hostproof.step"), firstOf(attributes, "hostproof.step.call")];
  if (name === undefined || call === undefined) return {};
  const own: Own = {
    kind: "step",
    marks: marksOf(span),
    name,
    needs: namesIn(span, "hostproof.step.needs"),
    after: namesIn(span, "hostproof.step.after"),
    isExternal: !call.startsWith("host/") && !attributes.has("hostproof.step.items"),
    hasCause: attributes.has("hostproof.step.cause"),
  };
  return { own, meaning: { role: "chain", subject: name, outcome: "ok" } };
}
