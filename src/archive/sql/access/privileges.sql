-- A new function is executable by PUBLIC, and a grant covers only what there was at the time. So this comes last.
REVOKE EXECUTE ON FUNCTION
  archive.open_partition, archive.shorten_replay, archive.record_batches, archive.record_gaps, archive.record_coverage,
  archive.erase_changes, archive.erase_commits, archive.record_erasure, archive.record_findings,
  archive.expire, archive.reclaim_disk, audit.grant_expirer,
  archive.admit, audit.grant_writer, audit.grant_reader, audit.grant_reader_of_all, audit.grant_monitor,
  audit.grant_reviewer, audit.grant_console, audit.revoke_reader, audit.revoke_all
FROM PUBLIC;

DO $$
DECLARE
  granted record;
BEGIN
  FOR granted IN
    SELECT DISTINCT g.role, g.kind = 'writer' AS is_writer
    FROM audit.grants g
    JOIN pg_roles r ON r.rolname = g.role
    -- A role that was dropped and made again has lost its way in, and does not get it back here.
    WHERE r.oid IN (SELECT acl.grantee FROM pg_namespace, aclexplode(nspacl) acl WHERE nspname = 'audit')
  LOOP
    IF granted.is_writer THEN
      EXECUTE format('REVOKE ALL ON ALL TABLES IN SCHEMA archive FROM %I', granted.role);
      PERFORM audit.grant_writer(granted.role);
    ELSE
      PERFORM archive.admit(granted.role);
    END IF;
  END LOOP;
END $$;
