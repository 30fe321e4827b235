-- Every write takes the next `seq`, so the rows past `state.copied` are the outbox.
-- `value` is null once a binary file's bytes are in R2.
CREATE TABLE records (
  seq INTEGER PRIMARY KEY,
  kind INTEGER NOT NULL,
  key TEXT NOT NULL,
  size INTEGER NOT NULL,
  value BLOB,
  UNIQUE (kind, key)
);
-- A row can hold 2 MB, so a longer value goes on here.
CREATE TABLE overflow (
  seq INTEGER NOT NULL,
  start INTEGER NOT NULL,
  value BLOB NOT NULL,
  PRIMARY KEY (seq, start)
);
CREATE TABLE state (schema INTEGER NOT NULL, copied INTEGER NOT NULL);
INSERT INTO state VALUES (1, 0);
