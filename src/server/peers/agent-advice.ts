// A problem's remedy is written for the operator, and often names a command or a setting. An agent behind the gateway
// may take that for an instruction, and the rules that it would change are there to bind it. So it is told what it can
// do itself, and a remedy reaches it only if its code is listed here.
import type { Problem } from "../../common/problem.ts";
import type { Run } from "../../journal/run.ts";

/** Their own remedies say what a caller can do. */
const kept = new Set([
  ...["POLICY_ALLOW", "POLICY_AT_MOST", "POLICY_DENY", "POLICY_FORMULA", "POLICY_NEVER_TOGETHER", "POLICY_ONCE"],
  ...["POLICY_ORIGIN", "POLICY_PRECEDED_BY", "POLICY_REQUIRE", "POLICY_SCOPE", "POLICY_TOTAL"],
  ...["ANSWER_FORBIDDEN", "ANSWER_INVALID", "CALL_REFUSED", "CANCEL_PENDING", "DRAINING", "INPUT_INVALID"],
  "INPUT_UNKNOWN",
  ...["KEY_REUSED", "LIMIT_RUNS", "RUN_UNKNOWN", "STEP_UNKNOWN", "UNKNOWN_TOOL", "WAIT_CLOSED"],
]);

const later = "Make the very same call again later. If it goes on failing, tell the user.";
const correct = "If that names a mistake in the call, correct it. Otherwise tell the user.";
const ran = "Tell the user. To call again would repeat the work.";
const follow = 'The tool "status" says how that run stands.';
const retry = 'If it is still wanted, the tool "retry" does what is left of the run.';

const remedies: Record<string, string> = {
  APPROVAL_DENIED: "Do not make this call again, or get round it, unless the user asks.",
  ARGUMENTS_INVALID: "Follow the tool's input schema.",
  BAD_ARGUMENT: correct,
  BAD_REPLY: ran,
  CANCELED: retry,
  CIRCUIT_OPEN: later,
  EARLIER_UNKNOWN: "Do not get round it. Tell the user, who must find out whether the earlier call happened.",
  EFFECT_UNKNOWN: "Do not make it again, in any form. Tell the user, who must find out whether it happened.",
  ENTITY_UNREACHABLE: later,
  GRPC_ERROR: correct,
  HTTP_ERROR: correct,
  INTERRUPTED: retry,
  NOT_DONE: retry,
  OUTPUT_INVALID: ran,
  OUTPUT_TOO_LARGE: "If it only reads, ask for less. Otherwise tell the user.",
  QUARANTINED: "Go on without it, and tell the user that it needs a person's review.",
  RATE_LIMITED: later,
  RETRY_REFUSED: follow,
  RUN_RETRIED: follow,
  STORE_BUSY: later,
  TOOL_FAILED: correct,
  WAIT_EXPIRED: `Tell the user. ${retry}`,
};

const again = "Make the call again if it is still wanted.";

/** A call of the gateway has one step, so to make it again repeats nothing else. */
const remediesOfCall: Record<string, string> = {
  ...remedies,
  CANCELED: again,
  INTERRUPTED: again,
  NOT_DONE: again,
  WAIT_EXPIRED: "Tell the user. The same call again asks anew.",
};

const command = /["`]hostproof [a-z]/;

/** Leaves out each sentence that quotes a command. */
function withoutCommands(text: string): string {
  if (!command.test(text)) return text;
  const sentences = text.split(/(?<=[.?!]) /);
  return sentences.filter((sentence) => !command.test(sentence)).join(" ");
}

function advised(problem: Problem, table: Record<string, string>): Problem {
  const { code, remedy } = problem;
  if (remedy === "") return problem;
  const own = kept.has(code) ? withoutCommands(remedy) : table[code];
  return { ...problem, remedy: own || "Tell the user." };
}

export const problemForAgent = (problem: Problem): Problem => advised(problem, remedies);

export const runForAgent = (run: Run): Run => ({
  ...run,
  problems: run.problems.map((problem) => advised(problem, run.gateway ? remediesOfCall : remedies)),
  waiting: run.waiting.map((wait) => ({ ...wait, prompt: withoutCommands(wait.prompt) })),
});
