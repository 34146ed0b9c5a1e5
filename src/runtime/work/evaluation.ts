// The gate's questions to the evaluator and the store.
import type { Target } from "../../kernel/vocabulary.ts";
import type { Amount } from "../../plan/types.ts";
import type { News } from "../journal/entry.ts";
import type { RunRecord, TaskRecord } from "../journal/record.ts";
import type { Workshop } from "./workshop.ts";

export function evaluate(shop: Workshop, task: TaskRecord, target: number): News {
  const { evaluator } = shop.services;
  const about = { type: "evaluated", task: task.index } as const;
  if (task.spec.each) {
    const list = evaluator.items(task.spec.id, task.step, shop.scope(task.plan));
    return list.ok
      ? { event: { ...about, evaluation: { kind: "items", count: list.value.length } }, facts: { items: list.value } }
      : { event: { ...about, evaluation: { kind: "error" } }, facts: { problems: [list.problem] } };
  }
  const { evaluation, problem: fault, args, origins, approvals } = evaluator.gate(shop.gateRequest(task, target));
  const problem = shop.objection(task.spec.targets[target] as Target) ?? fault;
  const gate = { args, origins, ...(approvals?.length && { approvals }) };
  return { event: { ...about, evaluation }, facts: { gate, ...(problem && { problems: [problem] }) } };
}

export const holderOf = ({ start }: RunRecord, task: number): string => `${start.run} ${task}`;

export function reserve({ services, record }: Workshop, task: number, amounts: readonly Amount[]): News {
  const day = new Date(services.clock.now()).toISOString().slice(0, 10);
  const refused = services.store.reserve(holderOf(record, task), day, amounts);
  return { event: { type: "reserved", task, ...(refused !== undefined && { refused }) } };
}
