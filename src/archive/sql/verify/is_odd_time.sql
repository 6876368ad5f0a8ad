-- archive.utc_text prints a year BC as the same year AD, and infinity as null. The archive stores neither.
CREATE OR REPLACE FUNCTION archive.is_odd_time(at timestamptz) RETURNS boolean
LANGUAGE sql STABLE
RETURN (at < to_timestamp(-62135596800) OR at = 'infinity') IS TRUE;
