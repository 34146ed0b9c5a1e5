// An event's way from whoever sends it, through the store, to the `host/event` step that waits for it.
import { randomUUID } from "node:crypto";
import { type Json, stringifyJson } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import { sha256 } from "../journal/chain.ts";
import type { Entry } from "../journal/entry.ts";
import { type RunRecord, type TaskRecord, targetOf } from "../journal/record.ts";
import { eventLimits } from "../limits/plan.ts";
import { mayCall } from "../policy/scopes.ts";
import type { EventMessage } from "../store/events.ts";
import type { Append } from "../store/store.ts";
import type { Input } from "./context.ts";
import type { Services } from "./services.ts";
import { openValue, sealValue } from "./values.ts";
import { eventOf } from "./waits.ts";

export interface OutsideEvent {
  name: string;
  key: string;
  data: Json;
  user: string;
  /** The sender's id for this delivery. */
  id?: string;
}

/** The scope that sending it needs, and the origin of its data. */
export const sourceOfEvent = (name: string): string => `event/${name}`;

const topicOf = ({ name, key }: { name: string; key: string }): string => sha256(stringifyJson([name, key]));

/** Resolves once it is on disk: with the runs that waited for it, or with nothing if it had come before. */
export function storeEvent(
  { store, secrets, sealer, clock }: Services,
  event: OutsideEvent,
): Promise<string[] | undefined> {
  const { data, user, id = randomUUID() } = event;
  const [topic, at, value] = [topicOf(event), clock.now(), secrets.redact(data)];
  return store.events.add({
    id: sha256(stringifyJson([topic, user, id])),
    topic,
    at,
    until: at + eventLimits.keptMs,
    message: { type: "event", value, sealed: value === data ? undefined : sealValue(sealer, data), user },
  });
}

/** Adds to a commit the waits for events that an entry opens and closes. The record must have the entry's notes. */
export function noteEventWaits(record: RunRecord, { at, moves }: Entry, append: Append): void {
  for (const move of moves) {
    if (move.type !== "ask" && move.type !== "close") continue;
    const task = record.tasks[move.task];
    if (!task || targetOf(task).waits !== "event" || task.attempts === 0) continue;
    const wait = move.type === "ask" ? record.waits.get(move.task) : undefined;
    append.eventWaits ??= [];
    const opens =
      wait?.kind === "event" ? { topic: topicOf(eventOf(task)), at, until: Date.parse(wait.expires) } : undefined;
    append.eventWaits.push({ task: move.task, opens });
  }
}

/** Nothing if its wait has ended meanwhile. */
export function readEvent({ sealer }: Services, record: RunRecord, message: EventMessage): Input | undefined {
  const wait = record.waits.get(message.task);
  if (wait?.kind !== "event") return undefined;
  const output = message.sealed ? openValue(sealer, message.sealed) : message.value;
  const { name } = eventOf(record.tasks[message.task] as TaskRecord);
  return {
    event: { type: "answered", task: message.task, wait: "event", number: wait.number ?? 0, answer: "yes" },
    facts: { result: { output, origins: [sourceOfEvent(name)] }, sender: message.user },
  };
}

/**
 * Whoever could wait for any event could read what was meant for another's run, and take it away. So a user waits only
 * for those that their scopes name, or where a playbook of the config has them wait.
 */
export function refuseWaiter({ start }: RunRecord, { plan }: TaskRecord, name: string): Problem | undefined {
  if (mayCall(start.scopes, sourceOfEvent(name)) || plan.proposal.credit.startsWith("playbook ")) return undefined;
  return {
    code: "POLICY_SCOPE",
    cause: `${sourceOfEvent(name)} is outside the scopes of ${start.user}, so a plan of their own cannot wait for it.`,
    remedy: "Run a playbook that waits for it, or have the scopes widened.",
  };
}
