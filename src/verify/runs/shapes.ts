// The sets of runs that `hostproof verify` explores on one ledger of effects, for X10 and X11.
import type { Claimant } from "../../kernel/ledger.ts";
import type { Target, TaskSpec } from "../../kernel/vocabulary.ts";
import { type Faults, type Shape, smallSettings } from "../shape.ts";

/** One run. Each of its writes is the same call, filed under `keys`. */
export interface RunShape extends Shape, Pick<Claimant, "keys" | "repeatable" | "retry" | "cautious"> {
  /** It begins only once the run with this number has failed. Otherwise any time after the one before it has begun. */
  after?: number;
  /** It undoes the first step of the run that it comes `after`. */
  undoes?: boolean;
  /** It is not the same request as the others, and shares no session with them. */
  apart?: boolean;
  /** It begins after its `once` rule's `for` has passed for the others. */
  late?: boolean;
  /** Its process is on another machine, so its death shows only as silence. */
  distant?: boolean;
}

export interface RunsShape extends Shape {
  runs: RunShape[];
}

type Details = Partial<RunShape> & { target?: Partial<Target>; retries?: number; fails?: boolean };

const step = (id: string, target: Partial<Target>, more: Partial<TaskSpec> = {}): TaskSpec => ({
  id,
  targets: [{ capability: "bank/pay", protocol: "mcp", effect: "write", ...target }],
  needs: [],
  after: [],
  retries: 0,
  ...more,
});

/** With `fails`, a read follows the write and always fails. */
function run(name: string, faults: Faults, { target = {}, retries = 0, fails, ...details }: Details = {}): RunShape {
  const write = step(name, target, { retries });
  const read = step(`${name}'s check`, { capability: "tool/check", effect: "read" }, { needs: [0] });
  return {
    name,
    about: "",
    plans: [fails ? [write, read] : [write]],
    settings: smallSettings,
    faults,
    keys: { calls: ["pay"] },
    ...details,
    gates: { [name]: [{ ledger: true, ...details.gates?.[name]?.[0], ...(details.undoes && { undoes: true }) }] },
  };
}

const together = (name: string, about: string, ...runs: RunShape[]): RunsShape => ({
  name,
  about,
  plans: [],
  settings: smallSettings,
  faults: Object.assign({}, ...runs.map(({ faults }) => faults)),
  runs,
});

const lossy: Faults = { fail: true, lose: true };
const dying: Faults = { ...lossy, crash: true, disruptions: 1 };
const twoRounds = { ...smallSettings, roundsMax: 2 };
const invoice = { calls: ["pay"], once: ["invoice"] };
const byWire = { keys: { calls: ["wire"], once: ["invoice"] }, target: { capability: "bank/wire" } };
const approved = (name: string): Details => ({ gates: { [name]: [{ approvals: ["rule"] }] } });
const refund = (name: string, faults: Faults): RunShape =>
  run(name, faults, { keys: { calls: ["refund"] }, target: { capability: "bank/refund" }, after: 0, undoes: true });

export const runsShapes: readonly RunsShape[] = [
  together(
    "again",
    "a job that is started again, with no rule",
    run("first", dying, { fails: true }),
    run("second", {}),
  ),
  together(
    "distant",
    "a job that is started again before the first one's lease has run out",
    run("first", { crash: true, disruptions: 1 }, { distant: true }),
    run("second", {}),
  ),
  together(
    "taken-over",
    "a run that is cut short and taken over, and another request with the same call",
    run("first", { crash: true, disruptions: 1 }),
    run("other", {}, { apart: true }),
  ),
  together(
    "adopted",
    "a result that is adopted under a new once rule, and a run after the rule's time",
    run("first", {}, { fails: true }),
    run("second", {}, { keys: invoice, after: 0, fails: true }),
    run("next year", {}, { keys: invoice, after: 1, late: true, apart: true }),
  ),
  together(
    "both",
    "two starts that each wait for an approver",
    run("first", { lose: true }, approved("first")),
    run("second", {}, approved("second")),
  ),
  together(
    "later",
    "a job that failed, one that completed it, and another request with the same call",
    run("first", { lose: true }, { fails: true }),
    run("second", {}, { after: 0 }),
    run("other", {}, { after: 0, apart: true }),
  ),
  together(
    "passed-over",
    "a write in doubt, a later run of its request that completes without it, and one that makes it",
    run("first", { lose: true }),
    run("second", {}, { keys: { calls: ["other"] }, after: 0 }),
    run("third", {}, { after: 0 }),
  ),
  together(
    "second-retried",
    "two starts, and a retry of the second when the first has completed",
    run("first", {}),
    run("second", { fail: true }),
    run("retry", {}, { after: 1, retry: true }),
  ),
  together(
    "finished-meanwhile",
    "a job that failed, and two starts of which one completes it before the other comes to its write",
    run("first", {}, { fails: true }),
    run("second", {}, { after: 0 }),
    run("third", {}, { after: 0 }),
  ),
  together(
    "once",
    "two runs that pay one invoice under a once rule",
    run("first", dying, { keys: invoice, retries: 1 }),
    run("second", { fail: true }, { keys: invoice, apart: true }),
  ),
  together(
    "two-tools",
    "one invoice, a keyed tool whose run is cut short, and another tool",
    run("first", dying, { keys: invoice, target: { keyed: true } }),
    run("second", {}, byWire),
  ),
  together(
    "retried",
    "a retry under a once rule, and a run after the rule's time",
    run("first", { fail: true }, { keys: invoice, fails: true }),
    run("retry", { fail: true }, { keys: invoice, after: 0, retry: true }),
    run("next year", {}, { keys: invoice, after: 1, late: true, apart: true }),
  ),
  together(
    "given",
    "one idempotency key with two sets of arguments, and a call that may be repeated",
    run(
      "first",
      { lose: true },
      { keys: { calls: ["pay"], given: "key" }, target: { effect: "idempotent" }, retries: 1 },
    ),
    run("second", {}, { keys: { calls: ["more"], given: "key" }, repeatable: true }),
  ),
  together(
    "restored",
    "a run on a restored store, and a write that a later round makes again",
    run("first", { look: true }, { authored: true, worded: false, settings: twoRounds }),
    run("second", {}, { keys: invoice, cautious: true, apart: true }),
  ),
  together(
    "rule-added",
    "a once rule that is added after a failed run, and a later round under it",
    run("first", {}, { fails: true }),
    run(
      "second",
      { fail: true, look: true },
      { keys: invoice, after: 0, authored: true, worded: false, settings: twoRounds },
    ),
    run("third", {}, { keys: invoice, after: 1 }),
  ),
  together(
    "undo",
    "a failed run that is undone twice at once",
    run("first", lossy, { fails: true }),
    refund("undo", { crash: true, fail: true, disruptions: 1 }),
    refund("undo again", {}),
  ),
  together(
    "undone",
    "an undo, and a run that would adopt the write or make it anew",
    run("first", {}, { keys: invoice, fails: true }),
    refund("undo", lossy),
    run("second", {}, { keys: invoice, after: 0 }),
  ),
  together(
    "key-undone",
    "an undo, and a run that would make the write anew under the same idempotency key",
    run("first", {}, { keys: { calls: ["pay"], given: "key" }, fails: true }),
    refund("undo", { fail: true }),
    run("second", {}, { keys: { calls: ["pay"], given: "key" }, after: 0 }),
  ),
  together(
    "skipped",
    "an undo, and a run that would repeat the write or take its result",
    run("first", {}, { fails: true }),
    run("second", {}, { after: 0, fails: true }),
    refund("undo", { lose: true }),
  ),
];
