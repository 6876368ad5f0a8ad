-- Whether a table's settings are as its latest `settings` entry has them. A setting that is listed here can't be
-- added either. Any other is compared where the entry has it.
CREATE OR REPLACE FUNCTION archive.settings_are_recorded(t archive.tables) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
DECLARE
  unset CONSTANT jsonb := '{
    "location": null, "key": null, "mask": null, "capture": null, "snapshot": null, "start": null,
    "maskTags": null, "acceptFilters": null, "writerTimeZone": null, "automation": null, "noise": null, "rules": null,
    "retain": null, "lifted": []}';
  recorded jsonb := unset || (archive.last_settings(t.id)).detail;
BEGIN
  IF jsonb_typeof(recorded) IS DISTINCT FROM 'object' THEN
    RETURN false;
  END IF;

  RETURN recorded -> 'location' = to_jsonb(t.location) AND NOT EXISTS (
    SELECT
    FROM jsonb_each(recorded - 'note')
    WHERE value <> coalesce((unset || t.settings) -> key, 'null'));
END $$;
