// What a way in must know of a question in order to put it to a person.
import type { Wait } from "./run.ts";

/** A peer's form, which the answer `null` declines. */
export const isDeclinable = ({ kind, call = "host/", signIn, trust, schema }: Wait): boolean =>
  kind === "question" && !call.startsWith("host/") && (signIn ?? trust) === undefined && schema !== undefined;

/** Otherwise time, an event or another call ends it. */
export const needsPerson = ({ kind }: Pick<Wait, "kind">): boolean =>
  kind !== "timer" && kind !== "event" && kind !== "key";
