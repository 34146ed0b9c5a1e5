// Delivers a notice through a capability, as a run of one step: it meets the same gate as any call, and is journalled.
import type { Json, JsonObject } from "../../common/json.ts";
import { type Problem, ProblemError } from "../../common/problem.ts";
import type { CallSubscription } from "../../config/notify.ts";
import type { Run } from "../../journal/run.ts";
import { noticeLimits } from "../../limits/triggers.ts";
import { explainError } from "../../plan/expression/explain.ts";
import { fillTemplates } from "../../plan/expression/fill.ts";
import { hasTemplate } from "../../plan/expression/template.ts";
import type { Plan } from "../../plan/types.ts";
import { noticeKeyPrefix } from "../../store/outbox.ts";
import type { Notice } from "./notice.ts";
import type { NoticeHost } from "./types.ts";

/** The code of a try that has not ended. The next look goes on with it, and starts no other. */
export const stillOpen = "NOTICE_WAITS";

/** What the operator wrote stays in the plan, and so keeps the origin `user`. What reads the notice is an input. */
function requestOf({ call, with: written }: CallSubscription, notice: Notice): { plan: Plan; inputs: JsonObject } {
  const filled: Json[] = [];
  const fill = (value: Json): string => {
    try {
      return `\${{ inputs.notice[${filled.push(fillTemplates(value, { notice })) - 1}] }}`;
    } catch (error) {
      throw new ProblemError(explainError("NOTICE_INVALID", `In the notice for ${call}`, error));
    }
  };
  const args = Object.entries(written).map(([name, value]) => [name, hasTemplate(value) ? fill(value) : value]);
  const step = { call, with: Object.fromEntries(args), timeout: `${noticeLimits.timeoutMs}ms` };
  return {
    plan: { name: "notice", inputs: { notice: { type: "array" } }, steps: { notify: step } },
    inputs: { notice: filled },
  };
}

async function carryOn(host: NoticeHost, id: string): Promise<Run> {
  const run = await host.show(id);
  if (run.status !== "running" && !run.waiting.some(({ expires }) => Date.parse(expires) <= Date.now())) return run;
  return host.resume(id).catch((error: unknown) => {
    if (error instanceof ProblemError && error.problems[0]?.code === "RUN_OWNED") return run;
    throw error;
  });
}

/** Gives why it was not delivered. One whose approval a person refused counts as dealt with. */
export async function callWithNotice(
  host: NoticeHost,
  subscription: CallSubscription,
  notice: Notice,
  tries: number,
): Promise<Problem | undefined> {
  const { user, call } = subscription;
  const key = { id: `${noticeKeyPrefix}${notice.id}:${tries}`, asked: "" };
  const earlier = await host.store.keyed(user, key.id);
  let run = await (earlier
    ? carryOn(host, earlier)
    : host.run({ ...requestOf(subscription, notice), user, key, notice: true }));
  // Nobody is asked whether a notice arrived: it is sent again.
  const doubt = run.waiting.find(({ kind }) => kind === "outcome");
  if (doubt) run = await host.answer(run.run, doubt.id, "unknown", { user });
  const { code, reason } = run.steps.notify ?? {};
  if (run.status === "completed" || run.status === "canceled" || code === "APPROVAL_DENIED") return undefined;
  const remedy = `See "hostproof show ${run.run}".`;
  if (run.status === "running") return { code: stillOpen, cause: `The call to ${call} has not ended.`, remedy };
  if (run.status === "waiting") return { code: stillOpen, cause: `The call to ${call} waits for a person.`, remedy };
  const [problem] = run.problems;
  return { code: code ?? problem?.code ?? "NOTICE_FAILED", cause: reason ?? problem?.cause ?? "It failed.", remedy };
}
