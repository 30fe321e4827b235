-- Each chat's Durable Object copies its records here, and reloads from here if it loses its storage.
--
-- Every table of records has the same five columns, and derives the rest from `data`:
--   chat_id, key  identify the record
--   seq           orders the writes of one chat, so that a late or repeated copy changes nothing
--   data          is the record
--   verbatim      is set only when the record holds a NUL, which jsonb refuses; `data` then has U+FFFD in its place

-- The cast is immutable for the strings that it gets here, which always name their zone.
CREATE FUNCTION viby.instant(iso text) RETURNS timestamptz
  LANGUAGE sql IMMUTABLE STRICT
  AS $$ SELECT iso::timestamptz $$;

CREATE TABLE viby.chats (
  id uuid PRIMARY KEY,
  seq bigint NOT NULL,
  data jsonb NOT NULL,
  verbatim text,
  tenant_id text NOT NULL GENERATED ALWAYS AS (data #>> '{scope,tenantId}') STORED,
  user_id text NOT NULL GENERATED ALWAYS AS (data #>> '{scope,userId}') STORED,
  title text GENERATED ALWAYS AS (data #>> '{chat,title}') STORED,
  metadata jsonb GENERATED ALWAYS AS (data #> '{chat,metadata}') STORED,
  created_at timestamptz GENERATED ALWAYS AS (viby.instant(data #>> '{chat,createdAt}')) STORED,
  updated_at timestamptz GENERATED ALWAYS AS (viby.instant(data #>> '{chat,updatedAt}')) STORED,
  deleted_at timestamptz GENERATED ALWAYS AS (viby.instant(data #>> '{deletion,deletedAt}')) STORED,
  purge_after timestamptz GENERATED ALWAYS AS (viby.instant(data #>> '{deletion,purgeAfter}')) STORED
);
CREATE INDEX chats_by_owner ON viby.chats (tenant_id, user_id, updated_at DESC, id DESC) WHERE deleted_at IS NULL;
CREATE INDEX chats_to_purge ON viby.chats (purge_after) WHERE purge_after IS NOT NULL;

DO $$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY
    ARRAY['messages', 'versions', 'trees', 'generations', 'steps', 'tool_calls', 'event_batches', 'feed_batches', 'receipts']
  LOOP
    EXECUTE format('CREATE TABLE viby.%I (
      chat_id uuid NOT NULL REFERENCES viby.chats ON DELETE CASCADE,
      key text COLLATE "C" NOT NULL,
      seq bigint NOT NULL,
      data jsonb NOT NULL,
      verbatim text,
      PRIMARY KEY (chat_id, key)
    )', name);
  END LOOP;
END $$;

ALTER TABLE viby.messages
  ADD id uuid GENERATED ALWAYS AS ((data ->> 'id')::uuid) STORED,
  ADD generation_id uuid GENERATED ALWAYS AS ((data ->> 'generationId')::uuid) STORED,
  ADD role text GENERATED ALWAYS AS (data ->> 'role') STORED,
  ADD created_at timestamptz GENERATED ALWAYS AS (viby.instant(data ->> 'createdAt')) STORED;

ALTER TABLE viby.versions
  ADD id uuid GENERATED ALWAYS AS ((data ->> 'id')::uuid) STORED,
  ADD number bigint GENERATED ALWAYS AS ((data ->> 'number')::bigint) STORED,
  ADD origin text GENERATED ALWAYS AS (data ->> 'origin') STORED,
  ADD title text GENERATED ALWAYS AS (data ->> 'title') STORED,
  ADD created_at timestamptz GENERATED ALWAYS AS (viby.instant(data ->> 'createdAt')) STORED;

-- The token counts are a vendor's word, and `numeric` takes any size.
ALTER TABLE viby.generations
  ADD id uuid GENERATED ALWAYS AS ((data #>> '{generation,id}')::uuid) STORED,
  ADD status text GENERATED ALWAYS AS (data #>> '{generation,status}') STORED,
  ADD model_id text GENERATED ALWAYS AS (data #>> '{generation,modelId}') STORED,
  ADD input_tokens numeric GENERATED ALWAYS AS ((data #>> '{generation,inputTokens}')::numeric) STORED,
  ADD output_tokens numeric GENERATED ALWAYS AS ((data #>> '{generation,outputTokens}')::numeric) STORED,
  ADD created_at timestamptz GENERATED ALWAYS AS (viby.instant(data #>> '{generation,createdAt}')) STORED;

ALTER TABLE viby.tool_calls
  ADD id uuid GENERATED ALWAYS AS ((data ->> 'id')::uuid) STORED,
  ADD generation_id uuid GENERATED ALWAYS AS ((data ->> 'generationId')::uuid) STORED,
  ADD name text GENERATED ALWAYS AS (data ->> 'name') STORED,
  ADD status text GENERATED ALWAYS AS (data ->> 'status') STORED;

-- File contents. Where `content` is null, the bytes are in R2 at chats/<chat_id>/<checksum>.<text or binary>.
CREATE TABLE viby.blobs (
  chat_id uuid NOT NULL REFERENCES viby.chats ON DELETE CASCADE,
  checksum text COLLATE "C" NOT NULL,
  is_text boolean NOT NULL,
  seq bigint NOT NULL,
  size bigint NOT NULL,
  content text,
  PRIMARY KEY (chat_id, checksum, is_text)
);

-- LZ4 is several times faster than the default, where the server has it.
DO $$
BEGIN
  ALTER TABLE viby.blobs ALTER content SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
  NULL;
END $$;

CREATE VIEW viby.events AS
SELECT
  chat_id,
  (event ->> 'generationId')::uuid AS generation_id,
  (event ->> 'cursor')::bigint AS cursor,
  event ->> 'type' AS type,
  event -> 'data' AS data,
  viby.instant(event ->> 'createdAt') AS created_at
FROM viby.event_batches, jsonb_array_elements(event_batches.data) AS event;

-- The files of a version. A tree holds only what differs from its base, so this follows the chain of bases.
CREATE FUNCTION viby.version_files(chat uuid, version_number bigint)
  RETURNS TABLE (path text, checksum text, size bigint, content text)
  LANGUAGE sql STABLE
  AS $$
    WITH RECURSIVE chain AS (
      SELECT data, 0 AS depth FROM viby.trees WHERE chat_id = chat AND key = lpad(version_number::text, 10, '0')
      UNION ALL
      SELECT trees.data, depth + 1
      FROM chain JOIN viby.trees ON chat_id = chat AND key = lpad(chain.data ->> 'base', 10, '0')
    ), latest AS (
      SELECT DISTINCT ON (file.key) file.key AS path, file.value AS file
      FROM chain, jsonb_each(chain.data -> 'files') AS file
      ORDER BY file.key, depth
    )
    SELECT latest.path, blobs.checksum, blobs.size, blobs.content
    FROM latest JOIN viby.blobs
      ON chat_id = chat AND blobs.checksum = file ->> 'checksum' AND is_text = (file ->> 'kind' = 'text')
  $$;
