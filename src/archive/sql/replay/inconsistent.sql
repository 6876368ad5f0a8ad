CREATE OR REPLACE FUNCTION archive.inconsistent(table_name text)
RETURNS bigint
LANGUAGE plpgsql
AS $$
BEGIN
  RAISE 'The archive of % removes a row that it never added, so its rows can''t be known. '
    '"delta-audit verify --source" names that row.', table_name
    USING ERRCODE = 'DA409';
END $$;
