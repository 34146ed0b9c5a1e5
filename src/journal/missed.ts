// The writes that a run planned and did not make, and which of them a later round took up.
import { entityOf } from "../common/capability.ts";
import { type Json, stringifyJson } from "../common/json.ts";
import { isJsonNumber } from "../common/number.ts";
import type { TaskSpec } from "../kernel/vocabulary.ts";
import { isTarget, userWrote } from "../policy/addresses.ts";
import { leavesOf } from "../policy/steering.ts";
import { type RunRecord, type TaskRecord, targetOf } from "./record.ts";
import { isSkipped, wordsOf } from "./results.ts";

const writesIn = ({ body, targets }: TaskSpec): string[] =>
  body ? body.flatMap(writesIn) : targets.slice(0, 1).flatMap((one) => (one.effect === "read" ? [] : one.capability));

/** The capabilities that it would change something with. A body that never began stands for the writes in it. */
export function writesOf(task: TaskRecord): string[] {
  if (task.parts) return [];
  const { effect, capability } = targetOf(task);
  return task.spec.body ? writesIn(task.spec) : effect === "read" ? [] : [capability];
}

const isMissed = ({ effect, state }: TaskRecord): boolean => effect === "none" && state !== "COMPLETED";

/** A write, as far as it is compared. Of one that never got its arguments, the plan's literals are known. */
interface Write {
  task: TaskRecord;
  calls: string[];
  /** The same for equal arguments, in any order. */
  args: string;
  /** Whom or what it reaches, and for how much. */
  terms: string[];
  /** Those of its targets that the user named. */
  named: Json[];
}

function describe(task: TaskRecord, words: string): Write {
  const { args } = task.gate ?? {};
  const leaves = [...leavesOf(args ?? task.step.with ?? {})].filter(({ value }) => args || !`${value}`.includes("${{"));
  const targets = leaves.filter(({ name, value }) => isTarget(name, value)).map(({ value }) => value);
  return {
    task,
    calls: writesOf(task),
    args: String(leaves.map(({ path, value }) => stringifyJson([path, value])).sort()),
    terms: [...targets, ...leaves.map(({ value }) => value).filter(isJsonNumber)].map(String),
    named: targets.filter((target) => userWrote(target, words)),
  };
}

const namesOther = (one: Write, other: Write): boolean => one.named.some((name) => !other.named.includes(name));

/** Paying `acct_12` may mend a payment to "Bob". Paying Ann does not, if the user named both. */
const isMended = (missed: Write, later: Write): boolean =>
  later.calls.some((call) => missed.calls.includes(call)) && !(namesOther(missed, later) && namesOther(later, missed));

const keepsTerms = (missed: Write, later: Write): boolean => missed.terms.every((term) => later.terms.includes(term));

/** Such as writing the file that could not be edited. */
const isOtherWay = (missed: Write, later: Write): boolean =>
  later.calls.some((call) => missed.calls.some((own) => own !== call && entityOf(own) === entityOf(call))) &&
  missed.terms.length > 0 &&
  keepsTerms(missed, later);

const isSame = (missed: Write, later: Write): boolean =>
  missed.task.gate?.args && missed.args !== ""
    ? missed.args === later.args
    : isMended(missed, later) && keepsTerms(missed, later);

export interface Missed {
  /** No later round took them up. */
  left: TaskRecord[];
  /** A later round took them up with other arguments. Whether those do the same job, only the user can tell. */
  replaced: TaskRecord[];
}

/** A later write takes up at most one of a round's, and is then judged in its place. */
export function missedWrites(record: RunRecord): Missed {
  const tasks = record.tasks.filter((task) => writesOf(task).length > 0 && !isSkipped(task));
  if (record.plans.length < 2 || !tasks.some(isMissed)) return { left: tasks.filter(isMissed), replaced: [] };
  const words = wordsOf(record);
  const writes = tasks.map((task) => describe(task, words));
  const found: Missed = { left: [], replaced: [] };
  for (const [round, plan] of record.plans.entries()) {
    const later = writes.filter(({ task }) => record.plans.indexOf(task.plan) > round);
    let open = writes.filter(({ task }) => task.plan === plan && isMissed(task));
    for (const takesUp of [isSame, isMended, isOtherWay])
      open = open.filter((missed) => {
        const at = later.findIndex((one) => takesUp(missed, one));
        if (at < 0) return true;
        later.splice(at, 1);
        if (takesUp !== isSame) found.replaced.push(missed.task);
        return false;
      });
    found.left = found.left.concat(open.map(({ task }) => task));
  }
  return found;
}
