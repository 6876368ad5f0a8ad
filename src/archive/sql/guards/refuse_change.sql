-- Stored history can't be altered, by the owner either, short of dropping these triggers; the ledger shows that.
CREATE OR REPLACE FUNCTION archive.refuse_change() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
  RAISE 'archive.% is append-only: % is not allowed', TG_TABLE_NAME, TG_OP USING ERRCODE = 'insufficient_privilege';
END $$;

CREATE OR REPLACE TRIGGER keep BEFORE UPDATE OR DELETE OR TRUNCATE ON archive.generations
  EXECUTE FUNCTION archive.refuse_change();
CREATE OR REPLACE TRIGGER keep BEFORE UPDATE OR DELETE OR TRUNCATE ON archive.schemas
  EXECUTE FUNCTION archive.refuse_change();
CREATE OR REPLACE TRIGGER keep BEFORE UPDATE OR DELETE OR TRUNCATE ON archive.batches
  EXECUTE FUNCTION archive.refuse_change();
CREATE OR REPLACE TRIGGER keep BEFORE UPDATE OR DELETE OR TRUNCATE ON archive.ledger
  EXECUTE FUNCTION archive.refuse_change();
CREATE OR REPLACE TRIGGER keep BEFORE UPDATE OR DELETE OR TRUNCATE ON archive.layout_starts
  EXECUTE FUNCTION archive.refuse_change();
CREATE OR REPLACE TRIGGER keep BEFORE UPDATE OR DELETE OR TRUNCATE ON archive.erasures
  EXECUTE FUNCTION archive.refuse_change();
CREATE OR REPLACE TRIGGER keep BEFORE UPDATE OR DELETE OR TRUNCATE ON archive.erased
  EXECUTE FUNCTION archive.refuse_change();
CREATE OR REPLACE TRIGGER keep BEFORE DELETE OR TRUNCATE ON archive.commits
  EXECUTE FUNCTION archive.refuse_change();
CREATE OR REPLACE TRIGGER keep BEFORE DELETE OR TRUNCATE ON archive.coverage
  EXECUTE FUNCTION archive.refuse_change();
CREATE OR REPLACE TRIGGER keep BEFORE DELETE OR TRUNCATE ON archive.notes
  EXECUTE FUNCTION archive.refuse_change();
CREATE OR REPLACE TRIGGER keep BEFORE UPDATE OF name, enrolled_at OR DELETE OR TRUNCATE ON archive.tables
  EXECUTE FUNCTION archive.refuse_change();
CREATE OR REPLACE TRIGGER keep BEFORE TRUNCATE ON archive.blocks
  EXECUTE FUNCTION archive.refuse_change();
