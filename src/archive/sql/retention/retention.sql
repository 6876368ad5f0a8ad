-- A table's `retain`, or null if it is kept for ever. A writer can set it, so the least that a config allows holds here too.
CREATE OR REPLACE FUNCTION archive.retention(settings jsonb) RETURNS interval
LANGUAGE sql STABLE
RETURN CASE WHEN settings ->> 'retain' ~ '^[1-9][0-9]{0,4} (day|month|year)s?$' THEN (settings ->> 'retain')::interval END;

-- Commits before this are past it. Months and years are those of the calendar, in UTC.
CREATE OR REPLACE FUNCTION archive.retained_since(settings jsonb) RETURNS timestamptz
LANGUAGE sql STABLE
RETURN (now() AT TIME ZONE 'UTC' - archive.retention(settings)) AT TIME ZONE 'UTC';
