CREATE OR REPLACE FUNCTION archive.refuse_altered() RETURNS uuid LANGUAGE plpgsql AS $$
BEGIN
  RAISE 'What an earlier erasure left has been altered, and erasing it again would hide that. Run "delta-audit verify".'
    USING ERRCODE = 'DA409';
END $$;
