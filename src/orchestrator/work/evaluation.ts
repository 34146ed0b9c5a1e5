// The gate's questions to the evaluator and the store.

import type { Facts, News } from "../../journal/entry.ts";
import type { RunRecord, TaskRecord } from "../../journal/record.ts";
import type { Target } from "../../kernel/vocabulary.ts";
import type { Amount, Evaluation } from "../../plan/types.ts";
import type { Workshop } from "./workshop.ts";

export function evaluate(shop: Workshop, task: TaskRecord, target: number): News {
  const { evaluator } = shop.services;
  const evaluated = (evaluation: Evaluation, facts: Facts): News => ({
    event: { type: "evaluated", task: task.index, evaluation },
    facts,
  });
  if (task.spec.each) {
    const list = evaluator.items(task.spec.id, task.step, shop.scope(task.plan));
    return list.ok
      ? evaluated({ kind: "items", count: list.value.length }, { items: list.value })
      : evaluated({ kind: "error" }, { problems: [list.problem] });
  }
  const { evaluation, problem: fault, args, origins, approvals } = evaluator.gate(shop.gateRequest(task, target));
  const problem = shop.objection(task.spec.targets[target] as Target) ?? fault;
  const gate = approvals?.length ? { args, origins, approvals } : { args, origins };
  return evaluated(evaluation, problem ? { gate, problems: [problem] } : { gate });
}

export const holderOf = ({ start }: RunRecord, task: number): string => `${start.run} ${task}`;

export function reserve(
  { services, record }: Workshop,
  task: number,
  amounts: readonly Amount[],
): News | Promise<News> {
  const day = new Date(services.clock.now()).toISOString().slice(0, 10);
  const news = (refused: string | undefined): News => ({
    event: { type: "reserved", task, ...(refused !== undefined && { refused }) },
  });
  const answer = services.store.reserve(holderOf(record, task), day, amounts);
  return answer instanceof Promise ? answer.then(news) : news(answer);
}
