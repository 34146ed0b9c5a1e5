// A commit of any number of runs. The usual one is a single statement, and so a single round trip.

import { type AnswerColumns, answerColumns } from "../answers.ts";
import { changingWait, eventsLock } from "../events.ts";
import { listingColumns } from "../listings.ts";
import { announcing } from "../outbox.ts";
import { attaching } from "../removal.ts";
import { type InboxRow, postedOf, quoted } from "../rows.ts";
import { noting } from "../sessions.ts";
import type { Append, Committed } from "../store.ts";
import { durably, lock, type Postgres, type Query } from "./database.ts";
import { newestRun, rowsAsJson, writingRows } from "./ledger.ts";
import { lockTotals, release } from "./totals.ts";

/** Rows are locked in the order of their ids, here and in `renew`, so that the two never deadlock. */
const appending = {
  name: "hostproof commit",
  text: `
  WITH append AS (
    SELECT * FROM json_to_recordset($2) AS append (id text, "user" text, session text, key text, started_at bigint,
      seq integer, length integer, head text, status text, due_at bigint, progressed boolean, leave boolean,
      request text, request_words text)
  ), created AS (
    INSERT INTO hostproof.runs (id, "user", session, key, started_at, status, length, head, due_at, owned_by,
                                request, request_words)
    SELECT id, "user", session, key, started_at, status, length, coalesce(head, ''), due_at,
           CASE WHEN NOT leave THEN $1::text END, request, request_words
    FROM append WHERE "user" IS NOT NULL ON CONFLICT DO NOTHING RETURNING id, number
  ), advanced AS (
    UPDATE hostproof.runs SET status = append.status, length = append.length, head = coalesce(append.head, runs.head),
      due_at = append.due_at, touched_at = now(), owned_by = CASE WHEN NOT leave THEN owned_by END,
      progress = CASE WHEN NOT leave THEN progress END, crashes = CASE WHEN progressed OR leave THEN 0 ELSE crashes END,
      request = coalesce(append.request, runs.request), request_words = coalesce(append.request_words, runs.request_words),
      resumed_at = CASE runs.status WHEN 'waiting' THEN ${newestRun} ELSE resumed_at END
    FROM append WHERE runs.id = append.id AND append."user" IS NULL AND owned_by = $1 AND runs.length = seq
      AND number = ANY(ARRAY(SELECT number FROM hostproof.runs WHERE id = ANY($3) ORDER BY id FOR UPDATE))
    RETURNING runs.id, number
  ), landed AS (
    SELECT * FROM created UNION ALL SELECT * FROM advanced
  ), entered AS (
    INSERT INTO hostproof.entries SELECT number, seq, body, hash, payload
    FROM unnest($4::text[], $5::integer[], $6::text[], $7::text[], $8::text[]) AS link (id, seq, body, hash, payload)
    JOIN landed USING (id)
  ), listed AS (
    INSERT INTO hostproof.listings SELECT number, title, playbook, dry_run, has_unknown, words, asleep
    FROM unnest($11::text[], $12::text[], $13::text[], $14::integer[], $15::integer[], $16::text[], $17::integer[])
      AS listing (id, title, playbook, dry_run, has_unknown, words, asleep) JOIN landed USING (id)
    ON CONFLICT (run) DO UPDATE SET title = excluded.title, playbook = excluded.playbook, dry_run = excluded.dry_run,
      has_unknown = excluded.has_unknown, words = excluded.words, asleep = excluded.asleep
  ), ${writingRows("$18", "SELECT id FROM landed")}, targeted AS (
    INSERT INTO hostproof.targets SELECT id, hash FROM unnest($19::text[], $20::text[]) AS target (id, hash)
    JOIN landed USING (id) ON CONFLICT DO NOTHING
  ), receipted AS (
    UPDATE hostproof.inbox SET receipt = given.receipt FROM unnest($9::bigint[], $10::text[]) AS given (id, receipt)
    WHERE inbox.id = given.id AND run IN (SELECT id FROM landed)
  )
  SELECT landed.id AS run, inbox.id, message, (SELECT ${durably}) FROM landed
  LEFT JOIN hostproof.inbox ON run = landed.id AND run = ANY($3) AND receipt IS NULL AND inbox.id <> ALL($9)
  ORDER BY inbox.id`,
};

function describe({ run, create, seq, links, status, dueAt, progressed = false, leave, ledger }: Append): object {
  return {
    id: run,
    ...(create && {
      user: quoted(create.user),
      session: create.session === undefined ? null : quoted(create.session),
      key: create.key,
      started_at: Math.floor(create.startedAt),
    }),
    seq,
    length: seq + links.length,
    head: links.at(-1)?.hash,
    status,
    due_at: dueAt === null ? null : Math.ceil(dueAt),
    progressed,
    leave,
    request: ledger?.request,
    request_words: ledger?.words,
  };
}

/** A row for each unread message of a run that landed, or one with no message. */
type Landed = InboxRow | { run: string; id: null; message: null };

const targetColumns = (runs: readonly Pick<Append, "run" | "targets">[]): [string[], string[]] => [
  runs.flatMap(({ run, targets = [] }) => targets.map(() => run)),
  runs.flatMap(({ targets = [] }) => targets),
];

function append(query: Query, owner: string, appends: readonly Append[]): Promise<Landed[]> {
  const entries = appends.flatMap(({ run, seq, links }) => links.map((link, at) => ({ run, seq: seq + at, ...link })));
  const receipts = appends.flatMap(({ receipts }) => receipts);
  const listings = appends.flatMap(({ run, listing }) => (listing ? [[run, ...listingColumns(listing)]] : []));
  return query<Landed>(appending, [
    owner,
    JSON.stringify(appends.map(describe)),
    appends.map(({ run }) => run),
    ...(["run", "seq", "body", "hash", "payload"] as const).map((name) => entries.map((entry) => entry[name])),
    receipts.map(({ id }) => id),
    receipts.map(({ problem }) => JSON.stringify({ problem })),
    ...[0, 1, 2, 3, 4, 5, 6].map((column) => listings.map((row) => row[column])),
    rowsAsJson(appends.flatMap(({ ledger }) => ledger?.rows ?? [])),
    ...targetColumns(appends),
  ]);
}

const needsTransaction = ({
  run,
  links,
  eventWaits,
  announcements,
  answered,
  create,
  releases,
  blobs,
  files,
  sessionNotes,
}: Append): boolean =>
  create?.session !== undefined ||
  releases.length > 0 ||
  attaching(run, links).length > 0 ||
  Boolean(sessionNotes || eventWaits || announcements || answered || blobs?.size || files?.size);

export async function addTargets(query: Query, runs: readonly Pick<Append, "run" | "targets">[]): Promise<void> {
  const columns = targetColumns(runs);
  const sql = "INSERT INTO hostproof.targets SELECT * FROM unnest($1::text[], $2::text[]) ON CONFLICT DO NOTHING";
  if (columns[0].length > 0) await query(sql, columns);
}

export async function addAnswers(query: Query, rows: readonly AnswerColumns[]): Promise<void> {
  const sql = `INSERT INTO hostproof.answers SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::bigint[])
               ON CONFLICT DO NOTHING`;
  if (rows.length > 0)
    await query(
      sql,
      [0, 1, 2, 3, 4].map((column) => rows.map((row) => row[column])),
    );
}

async function appendWithTheRest(query: Query, owner: string, appends: readonly Append[]): Promise<Landed[]> {
  // A dialogue's requests are numbered by their order, which must not change once it has been seen.
  const dialogues = appends.flatMap(({ create }) =>
    create?.session === undefined ? [] : `dialogue ${quoted(create.user)} ${quoted(create.session)}`,
  );
  // Commits of one session write the same rows, in any order.
  const sessions = appends.flatMap(({ sessionNotes = [] }) => sessionNotes.map(({ key }) => `session ${key}`));
  for (const name of [...new Set([...dialogues, ...sessions])].sort()) await lock(query, name);
  if (appends.some(({ eventWaits }) => eventWaits)) await lock(query, eventsLock);
  if (appends.some(({ releases }) => releases.length > 0)) await lockTotals(query);

  const rows = await append(query, owner, appends);
  const runs = new Set(rows.map(({ run }) => run));
  const landed = appends.filter(({ run }) => runs.has(run));
  for (const table of ["blobs", "files"] as const) {
    const contents = new Map(landed.flatMap((one): [string, unknown][] => [...(one[table] ?? [])]));
    const sql = `INSERT INTO hostproof.${table} VALUES ($1, $2) ON CONFLICT DO NOTHING`;
    for (const hash of [...contents.keys()].sort()) await query(sql, [hash, contents.get(hash)]);
  }
  for (const [sql, ...values] of landed.flatMap(({ run, links }) => attaching(run, links))) await query(sql, values);
  await addAnswers(
    query,
    landed.flatMap(({ answered = [] }) => answered.map(answerColumns)),
  );
  for (const [sql, ...values] of landed.flatMap(({ announcements = [] }) => announcements.map(announcing)))
    await query(sql, values);
  for (const { run, eventWaits = [] } of landed)
    for (const [sql, ...values] of eventWaits.flatMap((wait) => changingWait(run, wait)))
      rows.push(...(await query<Landed>(sql, values)));
  for (const { run, sessionNotes = [] } of landed)
    for (const [sql, ...values] of sessionNotes.flatMap((note) => noting(run, note))) await query(sql, values);
  const holders = landed.flatMap(({ releases }) => releases);
  if (holders.length > 0) await release(query, holders);
  const following = landed.flatMap(({ next }) => next ?? []);
  if (following.length > 0) await appendWithTheRest(query, owner, following);
  return rows;
}

/** Those that are there already, from an earlier try whose reply was lost. */
function landedBefore(query: Query, owner: string, appends: readonly Append[]): Promise<Landed[]> {
  const sql = `SELECT runs.id AS run, inbox.id, message
               FROM json_to_recordset($2) AS append (id text, length integer, head text, leave boolean)
               JOIN hostproof.runs USING (id)
               JOIN hostproof.entries ON entries.run = number AND seq = append.length - 1 AND hash = append.head
               LEFT JOIN hostproof.inbox ON inbox.run = runs.id AND receipt IS NULL
               WHERE leave OR (owned_by = $1 AND runs.length = append.length)`;
  return query<Landed>(sql, [owner, JSON.stringify(appends.map(describe))]);
}

export async function commit(database: Postgres, owner: string, appends: readonly Append[]): Promise<Committed> {
  const rows = appends.some((one) => one.next || needsTransaction(one))
    ? await database.transact((query) => appendWithTheRest(query, owner, appends))
    : await append(database.query, owner, appends);
  const missing = (): Append[] => {
    const landed = new Set(rows.map(({ run }) => run));
    return appends.filter(({ run }) => !landed.has(run));
  };
  const doubted = missing();
  if (doubted.length > 0) rows.push(...(await landedBefore(database.query, owner, doubted)));
  const unread = rows.flatMap((row) => (row.id === null ? [] : postedOf(row)));
  return { refused: missing().map(({ run }) => run), unread: unread.sort((a, b) => a.id - b.id) };
}
