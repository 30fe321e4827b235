-- The places that the user's active generations hold.
CREATE TABLE IF NOT EXISTS tickets (ticket INTEGER PRIMARY KEY, chat_key TEXT NOT NULL);
-- The chat that each idempotency key creates.
CREATE TABLE IF NOT EXISTS creations (key TEXT PRIMARY KEY, chat_id TEXT NOT NULL, created_at INTEGER NOT NULL) WITHOUT ROWID;
