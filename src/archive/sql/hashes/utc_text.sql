-- Frozen: stored hashes rest on what this returns.
CREATE OR REPLACE FUNCTION archive.utc_text(at timestamptz) RETURNS text
LANGUAGE sql STABLE
RETURN to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"');
