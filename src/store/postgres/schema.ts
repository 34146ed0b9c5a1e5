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
];
