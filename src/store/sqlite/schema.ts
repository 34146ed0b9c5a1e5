/** Each takes the database from the version that is its position to the next. Append only. */
export const migrations = [
  `CREATE TABLE runs (
     number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, user TEXT NOT NULL, session TEXT, key TEXT,
     started_at INTEGER NOT NULL, status TEXT NOT NULL, length INTEGER NOT NULL, head TEXT NOT NULL,
     due_at INTEGER, owner TEXT, lease_until INTEGER);
   CREATE INDEX runs_of_user ON runs (user, number);
   CREATE INDEX runs_of_dialogue ON runs (user, session, number) WHERE session IS NOT NULL;
   CREATE INDEX runs_unfinished ON runs (number) WHERE status IN ('running', 'waiting');
   CREATE UNIQUE INDEX runs_of_key ON runs (user, key) WHERE key IS NOT NULL;
   CREATE INDEX runs_due ON runs (coalesce(due_at, 0)) WHERE status IN ('running', 'waiting');
   CREATE TABLE entries (
     run INTEGER NOT NULL, seq INTEGER NOT NULL, body TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (run, seq));
   CREATE TABLE blobs (hash TEXT PRIMARY KEY, body TEXT NOT NULL);
   CREATE TABLE inbox (id INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL, message TEXT NOT NULL, receipt TEXT);
   CREATE TABLE totals (key TEXT NOT NULL, day TEXT NOT NULL, used REAL NOT NULL, PRIMARY KEY (key, day));
   CREATE TABLE shares (
     holder TEXT NOT NULL, key TEXT NOT NULL, day TEXT NOT NULL, amount REAL NOT NULL, PRIMARY KEY (holder, key));`,

  // The new names of the owner and the totals stop a process of version 1 that still has the file open: it can no
  // longer take a run, commit or reserve. Its sums had 15 digits.
  `ALTER TABLE runs RENAME COLUMN owner TO owned_by;
   ALTER TABLE runs ADD COLUMN crashes INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE runs ADD COLUMN trouble TEXT;
   DROP INDEX runs_due;
   CREATE INDEX runs_due ON runs (CASE status WHEN 'running' THEN 0 ELSE due_at END)
     WHERE status IN ('running', 'waiting');
   ALTER TABLE entries ADD COLUMN payload TEXT;
   CREATE TABLE files (hash TEXT PRIMARY KEY, bytes BLOB NOT NULL);
   CREATE INDEX inbox_unread ON inbox (run) WHERE receipt IS NULL;
   CREATE TABLE daily_totals (key TEXT NOT NULL, day TEXT NOT NULL, used TEXT NOT NULL, PRIMARY KEY (key, day));
   CREATE TABLE daily_shares (
     holder TEXT NOT NULL, key TEXT NOT NULL, day TEXT NOT NULL, amount TEXT NOT NULL, PRIMARY KEY (holder, key));
   INSERT INTO daily_totals SELECT key, day, printf('%.15g', used) FROM totals;
   INSERT INTO daily_shares SELECT holder, key, day, printf('%.15g', amount) FROM shares;
   DROP TABLE totals;
   DROP TABLE shares;`,

  `CREATE TABLE notices (
     subscription TEXT NOT NULL, id TEXT NOT NULL, kind TEXT NOT NULL, run TEXT NOT NULL, at INTEGER NOT NULL,
     due_at INTEGER NOT NULL, count INTEGER NOT NULL, items TEXT NOT NULL, notice TEXT,
     tries INTEGER NOT NULL DEFAULT 0, problem TEXT, PRIMARY KEY (subscription, id));
   CREATE INDEX notices_due ON notices (subscription, due_at);
   CREATE INDEX notices_of_notice ON notices (notice);
   CREATE INDEX notices_of_run ON notices (run);
   CREATE TABLE firings (
     name TEXT NOT NULL, id TEXT NOT NULL, at INTEGER NOT NULL, run TEXT, firing TEXT NOT NULL,
     PRIMARY KEY (name, id));
   CREATE TABLE events (
     id TEXT PRIMARY KEY, topic TEXT NOT NULL, number INTEGER NOT NULL, until INTEGER NOT NULL, message TEXT);
   CREATE INDEX events_of_topic ON events (topic, number);
   CREATE INDEX events_expiring ON events (until);
   CREATE TABLE event_waits (
     run TEXT NOT NULL, task INTEGER NOT NULL, topic TEXT NOT NULL, until INTEGER NOT NULL, event TEXT,
     PRIMARY KEY (run, task));
   CREATE INDEX event_waits_of_topic ON event_waits (topic);
   CREATE TABLE key_values (key TEXT PRIMARY KEY, value TEXT NOT NULL, until INTEGER);
   CREATE TABLE targets (run TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (run, hash)) WITHOUT ROWID;
   CREATE INDEX targets_used ON targets (hash);
   CREATE TABLE answers (
     run TEXT NOT NULL, wait TEXT NOT NULL, answerer TEXT NOT NULL, requester TEXT NOT NULL, at INTEGER NOT NULL,
     PRIMARY KEY (run, wait));
   CREATE INDEX answers_given ON answers (answerer, at, run, wait);
   CREATE INDEX answers_got ON answers (requester, at, run, wait);
   INSERT OR IGNORE INTO answers
     SELECT runs.id, coalesce(payload, body) ->> '$.facts.answer.wait', coalesce(payload, body) -> '$.facts.answer.by',
            user, body ->> '$.at'
     FROM entries JOIN runs ON number = run
     WHERE body LIKE '%"event":{"type":"answered"%' AND body NOT LIKE '%"blanket":true%'
       AND json_valid(body) AND json_valid(coalesce(payload, body));
   -- A listing with no title is yet to be made from its run's journal.
   CREATE TABLE listings (
     run INTEGER PRIMARY KEY, title TEXT, playbook TEXT, dry_run INTEGER, has_unknown INTEGER, words TEXT,
     asleep INTEGER);
   CREATE INDEX listings_missing ON listings (run) WHERE title IS NULL;
   CREATE INDEX listings_unknown ON listings (run) WHERE has_unknown = 1;
   INSERT INTO listings (run) SELECT number FROM runs;
   CREATE TABLE effects (
     key TEXT NOT NULL, until INTEGER NOT NULL, run TEXT NOT NULL, task INTEGER NOT NULL, state TEXT NOT NULL,
     detail TEXT NOT NULL, PRIMARY KEY (key, until, run, task)) WITHOUT ROWID;
   ALTER TABLE runs ADD COLUMN request TEXT;
   ALTER TABLE runs ADD COLUMN request_words TEXT;
   ALTER TABLE runs ADD COLUMN resumed_at INTEGER NOT NULL DEFAULT 0;
   CREATE INDEX runs_of_request ON runs (request, status) WHERE request IS NOT NULL;
   CREATE INDEX runs_of_words ON runs (request_words, status) WHERE request_words IS NOT NULL;
   CREATE INDEX runs_unplanned ON runs (status) WHERE request IS NULL AND status IN ('running', 'waiting');
   CREATE INDEX runs_resumed ON runs (resumed_at) WHERE resumed_at > 0;
   CREATE TABLE restored (last_run INTEGER NOT NULL);
   -- A run that completed before any other stalled can concern no later one.
   CREATE TABLE ledger_backlog (run TEXT PRIMARY KEY) WITHOUT ROWID;
   INSERT INTO ledger_backlog SELECT id FROM runs
     WHERE number >= (SELECT min(number) FROM runs WHERE status != 'completed');
   CREATE TABLE undelivered (key TEXT PRIMARY KEY, call TEXT NOT NULL, dropped INTEGER NOT NULL, until INTEGER NOT NULL);
   CREATE INDEX undelivered_calls ON undelivered (call);
   CREATE TABLE pruned_keys (user TEXT NOT NULL, key TEXT NOT NULL, run TEXT NOT NULL, PRIMARY KEY (user, key)) WITHOUT ROWID;
   CREATE TABLE usage (
     id TEXT PRIMARY KEY, run TEXT NOT NULL, user TEXT NOT NULL, model TEXT NOT NULL, at INTEGER NOT NULL,
     input INTEGER NOT NULL, output INTEGER NOT NULL, cached INTEGER NOT NULL, cost REAL);
   CREATE INDEX usage_of_user ON usage (user, at);
   -- The large values and files that each run names.
   CREATE TABLE attachments (run TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (run, hash)) WITHOUT ROWID;
   CREATE INDEX attachments_of_hash ON attachments (hash);
   WITH naming AS MATERIALIZED (
     SELECT runs.id AS run, body FROM entries JOIN runs ON number = entries.run
     WHERE (body LIKE '%"blobs":%' OR body LIKE '%"files":%') AND json_valid(body))
   INSERT INTO attachments SELECT run, value FROM naming, json_each(body, '$.blobs')
     UNION SELECT run, value FROM naming, json_each(body, '$.files');
   CREATE TABLE sessions (
     key TEXT PRIMARY KEY, user TEXT NOT NULL, name TEXT NOT NULL, number INTEGER NOT NULL, id TEXT NOT NULL,
     started_at INTEGER NOT NULL, active_at INTEGER NOT NULL);
   CREATE UNIQUE INDEX sessions_of_name ON sessions (user, name, number);
   CREATE TABLE session_calls (
     session TEXT NOT NULL, kind TEXT NOT NULL, capability TEXT NOT NULL,
     PRIMARY KEY (session, kind, capability)) WITHOUT ROWID;
   CREATE TABLE session_values (
     session TEXT NOT NULL, hash TEXT NOT NULL, origin TEXT NOT NULL, run TEXT NOT NULL,
     PRIMARY KEY (session, hash, origin)) WITHOUT ROWID;
   CREATE INDEX session_values_of_run ON session_values (run);
   CREATE INDEX runs_of_session ON runs (user, session, status) WHERE session IS NOT NULL;
   CREATE INDEX undelivered_expiring ON undelivered (until);`,
];
