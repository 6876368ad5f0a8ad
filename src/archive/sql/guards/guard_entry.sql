-- Who may add which ledger entry. Most kinds come only from the owner's functions, which write what they describe.
-- Triggers fire in the order of their names, so this follows `chain`, which locks the ledger and sets the position.
CREATE OR REPLACE FUNCTION archive.guard_entry() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c archive.commits;
  refusal text;
BEGIN
  IF NEW.kind IN ('gap', 'waiver') THEN
    SELECT * INTO c
    FROM archive.commits
    WHERE (table_id, generation, version) = (NEW.table_id, NEW.generation, NEW.version);
  END IF;

  IF NEW.kind = 'settings' THEN
    IF archive.lifts_mask((archive.last_settings(NEW.table_id)).detail, NEW.detail) AND NOT EXISTS (
      SELECT
      FROM archive.ledger
      WHERE (table_id, position, kind) = (NEW.table_id, NEW.position - 1, 'unmask'))
    THEN
      refusal := 'only "delta-audit unmask" takes a mask off';
    END IF;

  ELSIF NEW.kind = 'generation' THEN
    IF EXISTS (
      SELECT
      FROM archive.ledger
      WHERE (table_id, generation) = (NEW.table_id, NEW.generation) AND kind = 'generation')
    THEN
      refusal := 'a generation begins once';
    END IF;

  ELSIF NEW.kind = 'waiver' THEN
    IF c.gap_reason IS DISTINCT FROM 'retention' OR NOT NEW.detail ? 'note' OR NEW.detail - 'note' <> '{}' OR EXISTS (
      SELECT
      FROM archive.ledger
      WHERE (table_id, generation, version) = (c.table_id, c.generation, c.version) AND kind = 'waiver')
    THEN
      refusal := 'a retention gap is waived once, with a reason, in the name of whoever does it';
    END IF;

  ELSIF NEW.kind = 'gap' AND NEW.detail ? 'recovered' THEN
    IF c.fingerprint IS NULL OR NEW.detail <> jsonb_build_object(
      'reason', c.gap_reason,
      'recovered', archive.utc_text(c.settled_at),
      'commit', encode(archive.commit_hash(c), 'hex'))
    OR (
      SELECT bool_and(detail ? 'unread')
      FROM archive.ledger
      WHERE (table_id, generation, version) = (c.table_id, c.generation, c.version) AND kind = 'gap') IS NOT TRUE
    THEN
      refusal := 'a gap gets its who and when once, if it had none';
    END IF;

  ELSIF NOT archive.is_owner(current_user) THEN
    refusal := 'only the archive''s owner adds one';
  END IF;

  IF refusal IS NOT NULL THEN
    RAISE 'archive.ledger refuses this % entry: %', NEW.kind, refusal USING ERRCODE = 'insufficient_privilege';
  END IF;
  RETURN NEW;
END $$;

-- The condition spares the owner's captures, which are most entries.
CREATE OR REPLACE TRIGGER guard BEFORE INSERT ON archive.ledger
  FOR EACH ROW WHEN (NEW.kind NOT IN ('capture', 'baseline') OR NOT archive.is_owner(current_user))
  EXECUTE FUNCTION archive.guard_entry();
