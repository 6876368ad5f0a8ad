-- What `key_number` must be, unless it is null. Captures bring it with them, as this would cost more than it saves.
CREATE OR REPLACE FUNCTION archive.key_number(key jsonb) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN jsonb_path_query_first(key, 'strict $.* ? (@.type() == "number")', silent => true)::numeric % 2147483647;
