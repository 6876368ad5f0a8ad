-- The role that the session acts as. Inside a SECURITY DEFINER function, current_user would be the owner.
CREATE OR REPLACE FUNCTION archive.caller() RETURNS name
LANGUAGE sql STABLE
RETURN coalesce(nullif(current_setting('role'), 'none')::name, session_user);
