-- What changes with every request is kept beside the log: it is no fact, and no rebuild could make it again.

CREATE TABLE IF NOT EXISTS brain_log.tallies (
    name text PRIMARY KEY,
    count integer NOT NULL,
    until timestamptz NOT NULL
);

CREATE INDEX IF NOT EXISTS tallies_until ON brain_log.tallies (until);

CREATE TABLE IF NOT EXISTS brain_log.token_uses (
    id text PRIMARY KEY,
    time timestamptz NOT NULL
);
