-- Lets any role's command see whether the archive is as new as it needs.
CREATE OR REPLACE VIEW audit.migrations AS
SELECT name FROM archive.migrations
UNION ALL
SELECT ('definitions ' || revision)::varchar(255) FROM archive.definitions;
