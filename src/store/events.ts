// Events from outside, and the steps that wait for them. An event goes to every step that waits for it, through the
// inbox of that step's run. With none, it is kept for the first that comes. Both sides match in one transaction under
// one lock, so whichever comes second finds the other, and no wake-up is lost.
import { type Json, stringifyJson } from "../common/json.ts";
import type { SharedSql, SqlStatement } from "./sql.ts";

export const eventsLock = "events";

/** `sealed` holds the true value, if `value` hides a secret. */
export interface EventMessage {
  type: "event";
  task: number;
  value: Json;
  sealed?: string;
  user: string;
}

/** A wait that a commit opens, or with no `opens` closes. `topic` is the hash of the event's name and key. */
export interface EventWait {
  task: number;
  opens?: { topic: string; at: number; until: number };
}

export interface IncomingEvent {
  /** A second event with this id changes nothing, for as long as the first is kept. */
  id: string;
  topic: string;
  at: number;
  until: number;
  message: Omit<EventMessage, "task">;
}

/** The second statement gives the messages that it posts. An event that was taken keeps only its id. */
const matching = (topic: string, now: number): SqlStatement[] => [
  [
    `UPDATE hostproof.event_waits SET event = (SELECT id FROM hostproof.events
       WHERE topic = $1 AND until > $2 AND message IS NOT NULL ORDER BY number LIMIT 1)
     WHERE topic = $1 AND until >= $2`,
    ...[topic, now],
  ],
  [
    `INSERT INTO hostproof.inbox (run, message) SELECT run, '{"task":' || task || ',' || substr(message, 2)
     FROM hostproof.event_waits AS waits JOIN hostproof.events ON id = event WHERE waits.topic = $1
     RETURNING id, run, message`,
    topic,
  ],
  [
    "UPDATE hostproof.events SET message = NULL WHERE id IN (SELECT event FROM hostproof.event_waits WHERE topic = $1)",
    topic,
  ],
  ["DELETE FROM hostproof.event_waits WHERE topic = $1 AND event IS NOT NULL", topic],
];

/** For the commit of a run, under `eventsLock`. The only rows that they give are messages to that run. */
export function changingWait(run: string, { task, opens }: EventWait): SqlStatement[] {
  if (opens) {
    const sql = "INSERT INTO hostproof.event_waits VALUES ($1, $2, $3, $4, NULL) ON CONFLICT DO NOTHING";
    return [[sql, run, task, opens.topic, opens.until], ...matching(opens.topic, opens.at)];
  }
  return [
    ["DELETE FROM hostproof.event_waits WHERE run = $1 AND task = $2", run, task],
    // In place of a receipt, as nobody waits for one, and its data is in the journal by now.
    ["DELETE FROM hostproof.inbox WHERE run = $1 AND receipt IS NULL AND message LIKE $2", run, `{"task":${task},%`],
  ];
}

export class Events {
  readonly #sql: SharedSql;

  constructor(sql: SharedSql) {
    this.#sql = sql;
  }

  /** Gives the runs that now have it in their inbox, or nothing if it had come before. */
  async add({ id, topic, at, until, message }: IncomingEvent): Promise<string[] | undefined> {
    const [, added, , posted] = await this.#sql.locked(eventsLock, [
      ["DELETE FROM hostproof.events WHERE until <= $1", at],
      [
        `INSERT INTO hostproof.events
         VALUES ($1, $2, (SELECT coalesce(max(number), 0) + 1 FROM hostproof.events WHERE topic = $2), $3, $4)
         ON CONFLICT DO NOTHING RETURNING id`,
        ...[id, topic, until, stringifyJson(message)],
      ],
      ...matching(topic, at),
    ]);
    return added?.length ? [...new Set((posted as { run: string }[]).map(({ run }) => run))] : undefined;
  }
}
