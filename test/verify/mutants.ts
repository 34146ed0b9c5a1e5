// Broken kernels, each a patch on a copy of the real source. `shape` is a plan on which it shows.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { transformSync } from "rolldown/utils";
import type { Kernel } from "../../src/verify/kernel-api.ts";

type Patch = [file: string, from: string, to: string];

export interface Mutant {
  name: string;
  shape: string;
  breaks: string[];
  patches: Patch[];
}

const mutant = (name: string, shape: string, breaks: string, ...patches: Patch[]): Mutant => ({
  name,
  shape,
  breaks: breaks.split(" "),
  patches,
});

/** Lets a sub-task enter any state, so that the checker and not the kernel's own assertion finds the fault. */
const lawless: Patch = ["task", "if (!mayFollow(update.task.state, state))", "if (false)"];

const overwrites = (test: string, reply: string, state: string): Patch => [
  "advance",
  "  if (isTerminal(at.task.state)) return at.task;",
  `  if (${test} && input.type === "returned" && input.reply === "${reply}") {
    moves.push({ type: "enter", task: at.index, state: "${state}", effect: at.task.effect });
    return at.task;
  }
  if (isTerminal(at.task.state)) return at.task;`,
];

export const mutants: Mutant[] = [
  // The host's phases.
  mutant("a question has no deadline", "phases", "HP1 X7", ["phases", 'arm(step, "question");', "arm(step, null);"]),
  mutant("the intent is never resolved", "chain", "HP2", ["step", 'next.moves.push({ type: "intent" });', ""]),
  mutant("the planner has no deadline", "phases", "HP3", [
    "phases",
    "arm(step, timerOf(phase));",
    'arm(step, phase === "planning" ? null : timerOf(phase));',
  ]),
  mutant("results are not aggregated", "chain", "HP6", [
    "phases",
    'step.moves.push({ type: "aggregate"',
    'void ({ type: "aggregate"',
  ]),
  mutant("a plan is built on an invalid entity", "chain", "HP7", ["phases", "task.optional ||", "true ||"]),
  mutant("the host responds early", "chain", "HP11", ["step", "unfinished === 0", "unfinished <= 1"]),
  mutant("a request is not looked at", "phases", "HP12", [
    "phases",
    'step.moves.push({ type: "clarify" }); // HP12\n  begin',
    "begin",
  ]),
  mutant("the host never responds", "chain", "HP15", [
    "phases",
    'step.moves.push({ type: "respond"',
    'void ({ type: "respond"',
  ]),
  mutant("every plan is rejected", "chain", "HP16", ["phases", "if (!tasks.every(", "if (true || !tasks.every("]),
  mutant("a cancel is answered again", "chain", "X7", [
    "phases",
    '|| state.phase === "responded") return;',
    ') return;\n  if (state.phase === "responded") return respond(step);',
  ]),
  mutant("a circular request is served", "circular", "X8", [
    "phases",
    "if (step.state.settings.circular)",
    "if (false)",
  ]),
  mutant("a replan forgets what was paid", "replan", "X1", [
    "phases",
    "if (failed) state.repeats",
    "if (false) state.repeats",
  ]),

  // What couples sub-tasks.
  mutant("an after edge is ignored", "after", "X9", ["orchestrator", " + place.spec.after.length", ""]),
  mutant("a failed step dooms what comes after it", "after", "X5", [
    "orchestrator",
    "tell(child, false)",
    "tell(child, !completed)",
  ]),
  mutant("a slot is never given back", "slot", "HP1 TL5", [
    "orchestrator",
    "Number(task.slot) - Number(before.slot)",
    "Number(task.slot && !before.slot)",
  ]),
  mutant("an each step ends before its items", "each", "C6", [
    "orchestrator",
    "edit(state, owner).pending += to - from;",
    "edit(state, owner).pending += Math.min(to - from, 1);",
  ]),
  mutant("a total is not added up", "total", "X4", ["totals", "sign > 0 ? amount : negated(amount)", "0"]),
  mutant("an ordering rule is ignored", "order", "X4", ["totals", "if (mark !== undefined)", "if (false)"]),
  mutant("scopes widen along the chain", "scopes", "X8", ["totals", "scopes?.every(covers)", "scopes?.some(covers)"]),
  mutant("a total is released while its write is in doubt", "total", "X4", [
    "task",
    'if (task.effect !== "none") return;',
    "",
  ]),
  mutant("a daily total is released while its write is in doubt", "daily", "X4", [
    "task",
    'if (task.effect !== "none") return;',
    "",
  ]),
  mutant("a done write is repeated unasked", "replan", "X1", [
    "approvals",
    " || update.context.isRepeat(targetOf(update))",
    "",
  ]),

  // These once passed.
  mutant("the link between two waiters is dropped", "queue", "C9 C10", [
    "queue",
    "else edit(state, ahead).behind = behind;",
    "",
  ]),
  mutant("items get retryOnError", "items", "X1", [
    "parts",
    "needs: [], after: [] };",
    "needs: [], after: [], retryOnError: true };",
  ]),
  mutant("a send always names the first target", "fallback", "X4 C1", [
    "exchange",
    "target: task.target,",
    "target: 0,",
  ]),
  mutant("--yes answers a repeat", "replan", "X1 C8", [
    "task",
    'task.asking === "model"',
    'task.asking === "model" || task.asking === "repeat"',
  ]),
  mutant("a wait keeps its number after a resend", "keyed", "C8", [
    "exchange",
    "if (acts) task.sameDoubt = false;",
    "",
  ]),

  // Bodies, series, rounds and approvals.
  mutant("a body's steps do not wait for one another", "body", "HP10", [
    "parts",
    "return { ...step, id:",
    "return { ...step, needs: [], id:",
  ]),
  mutant("a cancel of a sub-plan does not reach its steps", "sub-plan", "X2", [
    "orchestrator",
    " || (place.owner !== NO_TASK && isCanceled(state, at(state.nodes, place.owner)))",
    "",
  ]),
  mutant("an item that waits keeps its place", "body", "C4", [
    "places",
    '"reply", "backoff"]',
    '"reply", "backoff", "approval"]',
  ]),
  mutant("one item too many is at work", "body", "C4", ["places", ">= concurrency", "> concurrency"]),
  mutant("a freed place is never offered", "nested", "HP1 TL5", [
    "places",
    "if (full < 0) return index;",
    "if (full < 0) return undefined;",
  ]),
  mutant("the first pages are passed off as the whole", "pages", "C6", [
    "parts",
    'endParts(update, "max")',
    "endParts(update, null)",
  ]),
  mutant("a failed page of an optional list is passed over", "pages", "C7", ["parts", "optional: _optional, ", ""]),
  mutant("a sleep has no deadline", "timers", "C3", ["task", "rank < 0 ? task.timer !== wait :", "rank < 0 ? false :"]),
  mutant("rounds are not counted", "rounds", "C7", ["phases", "state.rounds += 1;", "state.rounds += 0;"]),
  mutant("a request that was left undone says that it completed", "rounds", "C6", [
    "phases",
    'if (ending !== "done") return stopped;',
    "",
  ]),
  mutant("a new plan writes through another tool, unasked", "rewrite", "X10", [
    "orchestrator",
    "this.#state.repeats.length > 0",
    'this.#state.repeats.includes("bank/wire")',
  ]),
  mutant("--yes answers for a steered call", "reasons", "X12", [
    "task",
    'task.asking === "model"',
    'task.asking === "model" || task.asking === "steered"',
  ]),
  mutant("a steered call is asked about as any call of a model's", "reasons", "X12", [
    "approvals",
    '["repeat", "steered", "model"]',
    '["repeat", "model", "steered"]',
  ]),
  mutant("a steered call keeps its yes when its arguments change", "ahead", "X12", [
    "gate",
    "if (task.args !== args) clearGate(task);",
    "",
  ]),
  mutant("a call that was approved ahead does not wait for its parents", "ahead", "HP10", [
    "gate",
    'if (update.context.parents === "completed") evaluate(update);',
    "if (true) evaluate(update);",
  ]),
  mutant("a yes to one repeat covers the next", "reasons", "X3", [
    "gate",
    "if (!looked || answer.earlier !== task.earlier)",
    "if (task.earlier === null)",
  ]),
  mutant("a call is sent whatever the ledger says", "ledger", "X10", [
    "gate",
    "answer === undefined && !looked",
    "!looked",
  ]),
  mutant("a taken key is got round by a fallback", "ledger", "C7", [
    "gate",
    '"expired", "once", "key"]',
    '"expired", "key"]',
  ]),
  mutant("a retry forgets the shares of the run before it", "carried", "X4", [
    "state",
    "settings.carried?.amounts ?? []",
    "[]",
  ]),

  // The rest of the contract.
  mutant("a stale answer is taken", "keyed", "C2", ["advance", " || task.waits !== input.number", ""]),
  mutant("each wait for trust has a new deadline", "trust", "C3", ["task", "rank > gateWaits", "rank >= gateWaits"]),
  mutant("a newcomer is served first", "queue", "C4", [
    "orchestrator",
    "[state.queueHead, slotOffered]",
    "[state.queueTail, slotOffered]",
  ]),
  mutant("a daily share is never given back", "approval", "C5", [
    "task",
    "if (task.reserved) commands.push",
    "if (false) commands.push",
  ]),
  mutant("a failed run says that it completed", "chain", "C6", ["phases", "required.length === 0", "true"]),
  mutant("nothing is retried", "fallback", "C7", ["recovery", "task.retries < spec.retries", "false"]),
  mutant("a cancel of one step is not stored", "chain", "C9", ["stored", "if (canceled) record.canceled = true;", ""]),
  mutant("an event for no sub-task throws", "keyed", "C10", [
    "step",
    "index < state.nodes.size",
    "index <= state.nodes.size",
  ]),
];

/** Faults that show only across runs. */
export const ledgerMutants: Mutant[] = [
  mutant("an approved call is sent without a claim", "both", "X10", [
    "gate",
    "answer === undefined && !looked",
    "!looked",
  ]),
  mutant("a failed run's write is forgotten", "again", "X10", [
    "ledger",
    'state !== "working" && state !== "completed"',
    'state === "waiting"',
  ]),
  mutant("two starts that both waited do not see each other", "both", "X10", [
    "ledger",
    " || overlap(standing, row.standing)",
    "",
  ]),
  mutant("a write of unknown effect counts only for its own request", "later", "X10", [
    "ledger",
    'if (row.state === "unknown") return',
    "if (false) return",
  ]),
  mutant("a doubt ends with a run that never came to the call", "passed-over", "X10", [
    "ledger",
    " && row.weighed",
    "",
  ]),
  mutant("a retry is taken for a new request", "second-retried", "X10", ["ledger", "retry === true || ", ""]),
  mutant("a start is let through by another that finishes the job", "finished-meanwhile", "X10", [
    "ledger",
    'retry === true || row.state === "adopted"',
    "retry === true",
  ]),
  mutant("a call in flight counts as under way once its dead run has a new owner", "taken-over", "X10", [
    "ledger",
    "resumedAt > 0",
    "false",
  ]),
  mutant("a key is sent again after its write was undone", "key-undone", "X10", [
    "ledger",
    " || undone.has(sourceOf(use))",
    "",
  ]),
  mutant("a key that is in flight is free", "once", "X10", ["ledger", "holders.find(isOpen) ?? ", ""]),
  mutant("a key that is done is free", "once", "X10", ["ledger", "if (done[0]) return", "if (false) return"]),
  mutant("a key binds only one tool", "two-tools", "X10", [
    "ledger",
    "keys.once?.includes(row.key) &&",
    "keys.once?.includes(row.key) && row.call === keys.calls[0] &&",
  ]),
  mutant("a sent call lapses with its run", "once", "X10", [
    "ledger",
    'row.state === "claimed" && isOver(row)',
    "isOpen(row) && isOver(row)",
  ]),
  mutant("an unknown effect is filed as none", "once", "X10", [
    "ledger",
    'if (move.effect === "unknown") state = "unknown";',
    'if (move.effect === "unknown") state = "none";',
  ]),
  mutant("a restored store is trusted", "restored", "X10", ["ledger", "if (claimant.cautious)", "if (false)"]),
  mutant("a later round makes the same write unasked", "restored", "X10", ["ledger", "row.task < firstTask", "false"]),
  mutant("a write in doubt is undone", "undo", "X11", ["ledger", "isOpen(original) ? original : ", ""]),
  mutant("a refused write is undone", "undo", "X11", ["ledger", ' || original.state === "refused"', ""]),
  mutant("two undos are sent at once", "undo", "X11", [
    "ledger",
    "original : undoing(undoes.effect)",
    "original : undefined",
  ]),
  mutant("an undone write is undone again", "undo", "X11", ["ledger", " && !undone.has(sourceOf(row))", ""]),
  mutant("a write that another run adopted is undone unasked", "undone", "X10", [
    "ledger",
    "if (reliesOnIt &&",
    "if (false &&",
  ]),
];

/** Faults of one sub-task's own transition function, which exploring it alone must find too. */
export const localMutants: Mutant[] = [
  mutant("the gate has no deadline", "chain", "HP4 TL1 TL5", [
    "gate",
    'timer: "gate" | null = "gate"',
    'timer: "gate" | null = null',
  ]),
  mutant("a call has no deadline", "chain", "HP5 HP13 HP14", [
    "exchange",
    'arm(update, cancel ? "abort" : "call");',
    "arm(update, null);",
  ]),
  mutant("a sub-task outside the plan is invoked", "fallback", "HP8", [
    "exchange",
    '{ type: "invoke", task: index,',
    '{ type: "invoke", task: index + 1,',
  ]),
  mutant("the Registry is not consulted after the wait for a slot", "slot", "HP9", [
    "gate",
    "  if (!context.isValid(target.capability)) {",
    "  if (false) {",
  ]),
  mutant("a probe goes to an invalid entity", "chain", "HP9", [
    "attempt",
    "if (isReachable(update)) abort(update);",
    "if (true) abort(update);",
  ]),
  mutant("a dead parent counts as completed", "chain", "HP10", [
    "advance",
    'end(update, "CANCELED", "dependency");',
    "evaluate(update);",
  ]),
  mutant("dispatch is left out", "chain", "TL2", [
    "gate",
    "!first || !isInternal(update.spec, targetOf(update))",
    "!first",
  ]),
  mutant("a fallback is selected and forgotten", "fallback", "TL3", [
    "gate",
    "  arm(update, null);\n  evaluate(update);",
    "  arm(update, null);",
  ]),
  mutant("a dispatched call is never in progress", "chain", "TL4", lawless, [
    "gate",
    'enter(update, "IN_PROGRESS");',
    "",
  ]),
  mutant("READY is left out", "chain", "TL6 TL7", lawless, ["gate", 'if (first) enter(update, "READY");', ""]),
  mutant("a failure counts as a success", "chain", "TL8", lawless, [
    "task",
    'end(update, "ERROR", cause);',
    'end(update, "COMPLETED");',
  ]),
  mutant("a late success revives ERROR", "chain", "TL9", overwrites('at.task.state === "ERROR"', "ok", "COMPLETED")),
  mutant(
    "a late success revives CANCELED",
    "chain",
    "TL11",
    overwrites('at.task.state === "CANCELED"', "ok", "COMPLETED"),
  ),
  mutant(
    "a late failure overwrites COMPLETED",
    "chain",
    "X6",
    overwrites('at.task.state === "COMPLETED"', "reported", "ERROR"),
  ),
  mutant("a retry skips FAILED", "fallback", "TL10", lawless, [
    "recovery",
    'enter(update, "FAILED", { cause, effect: task.effect });',
    "",
  ]),
  mutant("a sub-task rests in FAILED", "keyed", "TL12", lawless, ["recovery", 'enter(update, "RETRY_SCHEDULED");', ""]),
  mutant("one with a fallback rests in FAILED", "fallback", "TL13", lawless, [
    "recovery",
    'enter(update, "RETRY_SCHEDULED");',
    "",
  ]),
  mutant("a retry goes through READY", "fallback", "TL14", lawless, [
    "gate",
    'if (first) enter(update, "READY");',
    'enter(update, "READY");',
  ]),
  mutant("retries are not counted", "fallback", "TL1", ["recovery", "task.retries += 1;", "task.retries += 0;"]),

  // Ways to pay twice.
  mutant("a write is retried after a time-out", "fallback", "X1", [
    "attempt",
    'ask(update, "outcome");',
    'fail(update, "nothing-ran", "timeout");',
  ]),
  mutant("a write is retried after a reported failure", "fallback", "X1", [
    "recovery",
    '(failure === "reported" && spec.retryOnError)',
    'failure === "reported"',
  ]),
  mutant("a write is resent without a key", "fallback", "X1", [
    "attempt",
    "write && target.keyed === true &&",
    "write &&",
  ]),
  mutant("a call that may have run falls back", "idempotent", "X1", ["gate", "!task.committed &&", ""]),
  mutant("a write with an unusable result is retried", "fallback", "X1", [
    "recovery",
    'update.task.effect = "done";',
    'return fail(update, "nothing-ran", "rejected");',
  ]),
  mutant("a crash sends the call again, unannounced", "fallback", "X1", [
    "attempt",
    "  settleDoubt(update, true);",
    '  update.commands.push({ type: "send", task: update.index, target: update.task.target, attempt: update.task.attempt, exchange: "call", cancel: false, args: update.task.args });',
  ]),
  mutant("a reconcile that finds nothing allows a retry", "keyed", "X1", [
    "attempt",
    'reply !== "ok") {\n    settleDoubt(update);',
    'reply !== "ok") {\n    fail(update, "nothing-ran", "failed");',
  ]),
  mutant("a refused resend allows a retry", "keyed", "X1", [
    "attempt",
    'const fresh = exchange === "call" ||',
    'const fresh = exchange === "resend" || exchange === "call" ||',
  ]),

  mutant("a write is resent after a cancel", "keyed", "X2", ["attempt", " && !context.canceled, // X2", ","]),
  mutant("a retry goes on after a cancel", "fallback", "X2", [
    "advance",
    "else if (context.canceled) {",
    'else if (context.canceled && task.state !== "RETRY_SCHEDULED") {',
  ]),
  mutant("an approval covers other arguments", "approval", "X3", [
    "gate",
    "if (task.args !== args) clearGate(task);",
    "",
  ]),
  mutant(
    "an approval is used again",
    "approval",
    "X3",
    ["gate", "clearGate(task); // X3: the", "task.wanted = none; //"],
    ["recovery", "{ slot: false, cause: null }", "{ slot: false, cause: null, args: task.args }"],
  ),
  mutant("an approval outlives its deadline", "approval", "X3", [
    "advance",
    'timer === "approval") refuse(update, "expired");',
    'timer === "approval") evaluate(update);',
  ]),
  mutant("a refused call is sent", "chain", "X4", [
    "gate",
    '  else refuse(update, evaluation.kind === "refused" ? "refused" : "error");',
    "  else seekSlot(update);",
  ]),
  mutant("a step is skipped for no reason", "chain", "X5", ["gate", 'evaluation.kind === "skip" && first', "first"]),
];

const source = fileURLToPath(new URL("../../src/", import.meta.url));
const built = new URL("../../dist/src/", import.meta.url).href;

/** As plain modules, which Node loads far quicker than the test runner does. */
export async function build({ name, patches }: Mutant) {
  const folder = join(mkdtempSync(join(tmpdir(), "mutant-")), "kernel");
  mkdirSync(folder);
  const files = readdirSync(join(source, "kernel")).filter((file) => !file.endsWith(".test.ts"));
  const texts = new Map(files.map((file) => [file, readFileSync(join(source, "kernel", file), "utf8")]));
  for (const [file, from, to] of patches) {
    const parts = texts.get(`${file}.ts`).split(from);
    if (parts.length !== 2) throw new Error(`"${name}" matches ${parts.length - 1} places in ${file}.ts: ${from}`);
    texts.set(`${file}.ts`, parts.join(to));
  }
  for (const [file, text] of texts) {
    const { code } = transformSync(file, text);
    const linked = code
      .replace(/from "\.\.\/(.*)\.ts"/g, `from "${built}$1.js"`)
      .replace(/from "(\.\/.*)\.ts"/g, 'from "$1.mjs"');
    writeFileSync(join(folder, file.replace(/ts$/, "mjs")), linked);
  }
  try {
    const modules = await Promise.all(
      ["state", "step", "advance", "stored", "ledger"].map((file) => import(join(folder, `${file}.mjs`))),
    );
    return Object.assign({}, ...modules) as Kernel;
  } finally {
    rmSync(join(folder, ".."), { recursive: true });
  }
}
