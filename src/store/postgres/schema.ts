/** Each takes the database from the version that is its position to the next. Append only. */
export const migrations = [
  `CREATE TABLE hostproof.runs (
     number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id text COLLATE "C" NOT NULL UNIQUE,
     "user" text NOT NULL, session text, key text, started_at bigint NOT NULL,
     status text NOT NULL, length integer NOT NULL, head text NOT NULL, due_at bigint, owner text,
     touched_at timestamptz NOT NULL DEFAULT now(), nudged_at timestamptz NOT NULL DEFAULT now(),
     progress text, trouble text);
   CREATE INDEX runs_of_user ON hostproof.runs ("user", number);
   CREATE INDEX runs_of_dialogue ON hostproof.runs ("user", session, number) WHERE session IS NOT NULL;
   CREATE INDEX runs_unfinished ON hostproof.runs (number) WHERE status IN ('running', 'waiting');
   CREATE UNIQUE INDEX runs_of_key ON hostproof.runs ("user", key) WHERE key IS NOT NULL;
   CREATE TABLE hostproof.entries (
     run bigint NOT NULL, seq integer NOT NULL, body text NOT NULL, hash text NOT NULL, PRIMARY KEY (run, seq));
   CREATE TABLE hostproof.blobs (hash text PRIMARY KEY, body text NOT NULL);
   CREATE TABLE hostproof.inbox (
     id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, run text COLLATE "C" NOT NULL,
     message text NOT NULL, receipt text);
   CREATE INDEX inbox_unread ON hostproof.inbox (run) WHERE receipt IS NULL;
   CREATE TABLE hostproof.totals (
     key text NOT NULL, day text NOT NULL, used double precision NOT NULL, PRIMARY KEY (key, day));
   CREATE TABLE hostproof.shares (
     holder text NOT NULL, key text NOT NULL, day text NOT NULL, amount double precision NOT NULL,
     PRIMARY KEY (holder, key));
   CREATE TABLE hostproof.pins (entity text PRIMARY KEY, digest text NOT NULL, pins text NOT NULL);
   CREATE TABLE hostproof.identity AS SELECT gen_random_uuid() AS id;`,

  // The new names of the owner and the totals stop a worker of version 1 that is still connected: it can no longer
  // take a run, commit or reserve.
  `ALTER TABLE hostproof.runs RENAME COLUMN owner TO owned_by;
   ALTER TABLE hostproof.runs ADD COLUMN crashes integer NOT NULL DEFAULT 0;
   ALTER TABLE hostproof.entries ADD COLUMN payload text;
   CREATE TABLE hostproof.files (hash text PRIMARY KEY, bytes bytea NOT NULL);
   ALTER TABLE hostproof.totals RENAME TO daily_totals;
   ALTER TABLE hostproof.daily_totals ALTER COLUMN used TYPE numeric;
   ALTER TABLE hostproof.shares RENAME TO daily_shares;
   ALTER TABLE hostproof.daily_shares ALTER COLUMN amount TYPE numeric;
   CREATE TABLE hostproof.credentials (name text PRIMARY KEY, sealed text, revision bigint NOT NULL UNIQUE);
   CREATE TABLE hostproof.leases (name text PRIMARY KEY, holder text NOT NULL, until timestamptz NOT NULL);`,

  `CREATE TABLE hostproof.notices (
     subscription text NOT NULL, id text NOT NULL, kind text NOT NULL, run text COLLATE "C" NOT NULL, at double precision NOT NULL,
     due_at double precision NOT NULL, count integer NOT NULL, items text NOT NULL, notice text,
     tries integer NOT NULL DEFAULT 0, problem text, PRIMARY KEY (subscription, id));
   CREATE INDEX notices_due ON hostproof.notices (subscription, due_at);
   CREATE INDEX notices_of_notice ON hostproof.notices (notice);
   CREATE INDEX notices_of_run ON hostproof.notices (run);
   CREATE TABLE hostproof.firings (
     name text NOT NULL, id text NOT NULL, at double precision NOT NULL, run text, firing text NOT NULL,
     PRIMARY KEY (name, id));
   CREATE TABLE hostproof.events (
     id text PRIMARY KEY, topic text NOT NULL, number integer NOT NULL, until double precision NOT NULL, message text);
   CREATE INDEX events_of_topic ON hostproof.events (topic, number);
   CREATE INDEX events_expiring ON hostproof.events (until);
   CREATE TABLE hostproof.event_waits (
     run text COLLATE "C" NOT NULL, task integer NOT NULL, topic text NOT NULL, until double precision NOT NULL,
     event text, PRIMARY KEY (run, task));
   CREATE INDEX event_waits_of_topic ON hostproof.event_waits (topic);
   CREATE INDEX runs_due ON hostproof.runs ((CASE status WHEN 'running' THEN 0 ELSE due_at END))
     WHERE status IN ('running', 'waiting');
   CREATE TABLE hostproof.key_values (key text PRIMARY KEY, value text NOT NULL, until double precision);
   CREATE TABLE hostproof.targets (run text NOT NULL, hash text NOT NULL, PRIMARY KEY (run, hash));
   CREATE INDEX targets_used ON hostproof.targets (hash);
   CREATE TABLE hostproof.answers (
     run text COLLATE "C" NOT NULL, wait text COLLATE "C" NOT NULL, answerer text NOT NULL, requester text NOT NULL,
     at bigint NOT NULL, PRIMARY KEY (run, wait));
   CREATE INDEX answers_given ON hostproof.answers (answerer, at, run, wait);
   CREATE INDEX answers_got ON hostproof.answers (requester, at, run, wait);
   -- PostgreSQL reads no JSON that holds a NUL or half a surrogate pair.
   WITH answered AS MATERIALIZED (
     SELECT run, substring(body FROM '"at":([0-9]+)')::bigint AS at,
            regexp_replace(coalesce(payload, body), '\\\\u(0000|d[89a-f]..)', '\\\\u0020', 'g')::json #> '{facts,answer}' AS answer
     FROM hostproof.entries WHERE body LIKE '%"event":{"type":"answered"%' AND body NOT LIKE '%"blanket":true%')
   INSERT INTO hostproof.answers SELECT id, answer ->> 'wait', (answer -> 'by')::text, "user", at
     FROM answered JOIN hostproof.runs ON number = run WHERE answer IS NOT NULL ON CONFLICT DO NOTHING;
   -- A listing with no title is yet to be made from its run's journal.
   CREATE TABLE hostproof.listings (
     run bigint PRIMARY KEY, title text, playbook text, dry_run integer, has_unknown integer, words text,
     asleep integer);
   CREATE INDEX listings_missing ON hostproof.listings (run) WHERE title IS NULL;
   CREATE INDEX listings_unknown ON hostproof.listings (run) WHERE has_unknown = 1;
   INSERT INTO hostproof.listings (run) SELECT number FROM hostproof.runs;
   CREATE TABLE hostproof.effects (
     key text COLLATE "C" NOT NULL, until bigint NOT NULL, run text COLLATE "C" NOT NULL, task integer NOT NULL,
     state text NOT NULL, detail text NOT NULL, PRIMARY KEY (key, until, run, task));
   ALTER TABLE hostproof.runs ADD COLUMN request text, ADD COLUMN request_words text,
     ADD COLUMN resumed_at bigint NOT NULL DEFAULT 0;
   CREATE INDEX runs_of_request ON hostproof.runs (request, status, number) WHERE request IS NOT NULL;
   CREATE INDEX runs_of_words ON hostproof.runs (request_words, status) WHERE request_words IS NOT NULL;
   CREATE INDEX runs_unplanned ON hostproof.runs (status) WHERE request IS NULL AND status IN ('running', 'waiting');
   CREATE INDEX runs_resumed ON hostproof.runs (resumed_at) WHERE resumed_at > 0;
   CREATE TABLE hostproof.restored (last_run bigint NOT NULL);
   -- A run that completed before any other stalled can concern no later one.
   CREATE TABLE hostproof.ledger_backlog (run text COLLATE "C" PRIMARY KEY);
   INSERT INTO hostproof.ledger_backlog SELECT id FROM hostproof.runs
     WHERE number >= (SELECT min(number) FROM hostproof.runs WHERE status <> 'completed');
   CREATE TABLE hostproof.undelivered (
     key text PRIMARY KEY, call text NOT NULL, dropped integer NOT NULL, until bigint NOT NULL);
   CREATE INDEX undelivered_calls ON hostproof.undelivered (call);
   CREATE TABLE hostproof.pruned_keys (
     "user" text NOT NULL, key text NOT NULL, run text COLLATE "C" NOT NULL, PRIMARY KEY ("user", key));
   CREATE TABLE hostproof.usage (
     id text PRIMARY KEY, run text COLLATE "C" NOT NULL, "user" text NOT NULL, model text NOT NULL, at bigint NOT NULL,
     input bigint NOT NULL, output bigint NOT NULL, cached bigint NOT NULL, cost double precision);
   CREATE INDEX usage_of_user ON hostproof.usage ("user", at);
   -- The large values and files that each run names.
   CREATE TABLE hostproof.attachments (run text COLLATE "C" NOT NULL, hash text NOT NULL, PRIMARY KEY (run, hash));
   CREATE INDEX attachments_of_hash ON hostproof.attachments (hash);
   INSERT INTO hostproof.attachments SELECT DISTINCT id, named[1]
     FROM hostproof.entries JOIN hostproof.runs ON number = run, regexp_matches(body, '"([0-9a-f]{64})"', 'g') AS named
     WHERE (body LIKE '%"blobs":%' OR body LIKE '%"files":%')
       AND named[1] IN (SELECT hash FROM hostproof.blobs UNION ALL SELECT hash FROM hostproof.files);
   CREATE TABLE hostproof.sessions (
     key text PRIMARY KEY, "user" text NOT NULL, name text NOT NULL, number integer NOT NULL, id text NOT NULL,
     started_at bigint NOT NULL, active_at bigint NOT NULL);
   CREATE UNIQUE INDEX sessions_of_name ON hostproof.sessions ("user", name, number);
   CREATE TABLE hostproof.session_calls (
     session text NOT NULL, kind text NOT NULL, capability text NOT NULL, PRIMARY KEY (session, kind, capability));
   CREATE TABLE hostproof.session_values (
     session text NOT NULL, hash text NOT NULL, origin text NOT NULL, run text COLLATE "C" NOT NULL,
     PRIMARY KEY (session, hash, origin));
   CREATE INDEX session_values_of_run ON hostproof.session_values (run);
   CREATE INDEX runs_of_session ON hostproof.runs ("user", session, status) WHERE session IS NOT NULL;
   CREATE INDEX undelivered_expiring ON hostproof.undelivered (until);
   -- The planner's statistics would keep samples of runs' data, out of reach of an erasure.
   ALTER TABLE hostproof.entries ALTER body SET STATISTICS 0, ALTER payload SET STATISTICS 0;
   ALTER TABLE hostproof.blobs ALTER body SET STATISTICS 0;
   ALTER TABLE hostproof.files ALTER bytes SET STATISTICS 0;
   ALTER TABLE hostproof.listings ALTER title SET STATISTICS 0, ALTER words SET STATISTICS 0;
   ALTER TABLE hostproof.inbox ALTER message SET STATISTICS 0, ALTER receipt SET STATISTICS 0;
   ALTER TABLE hostproof.notices ALTER items SET STATISTICS 0, ALTER problem SET STATISTICS 0;
   ALTER TABLE hostproof.events ALTER message SET STATISTICS 0;
   ALTER TABLE hostproof.runs ALTER progress SET STATISTICS 0, ALTER trouble SET STATISTICS 0;`,
];
