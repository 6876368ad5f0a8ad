"""What recipe.py asks a release. A later build must give the same answers."""

NAMES = ["people", "order_lines", "tickets", "rates", "readings", "events", "renamed", "growing"]
IN_ORDER = 'ORDER BY table_name COLLATE "C"'


def rows_of(call):
    return f'SELECT r AS row FROM {call} r ORDER BY r::text COLLATE "C"'


def digest_of(relation, row):
    return f"""SELECT count(*), md5(string_agg({row}::text, ',' ORDER BY {row}::text COLLATE "C")) FROM {relation}"""


def diff(arguments):
    return f'SELECT * FROM audit.diff({arguments}) ORDER BY concat(op, key, before, after) COLLATE "C"'


VIEWS = [
    'SELECT * FROM audit.tables ORDER BY name COLLATE "C"',
    f"SELECT * FROM audit.commits {IN_ORDER}, generation, version",
    f"SELECT * FROM audit.changes WHERE table_name <> 'readings' {IN_ORDER}, generation, version, seq",
    f"SELECT * FROM audit.coverage {IN_ORDER}, started_at",
    f"SELECT * FROM audit.waivers {IN_ORDER}, version",
    'SELECT * FROM audit.grants ORDER BY role::text COLLATE "C"',
]
KEYS = [
    ("people", '{"id": 1}'),
    ("people", '{"id": 2}'),
    ("people", '{"name": "Carmen"}'),
    ("order_lines", '{"order_id": "A-1", "line": 1}'),
    ("tickets", '{"id": 1}'),
    ("rates", '{"currency": "EUR"}'),
    ("readings", '{"id": 10020}'),
    ("renamed", '{"ident": 2}'),
]
LAST_VERSIONS = {"people": 4, "order_lines": 3, "tickets": 4, "rates": 1, "events": 2, "renamed": 2, "growing": 4}

AS_OWNER = [
    *VIEWS,
    digest_of("audit.changes WHERE table_name = 'readings'", "(version, seq, op, key, before, after, changed_columns)"),
    digest_of("audit.as_of('readings', 1) r", "r"),
    *[f"SELECT * FROM audit.ledger WHERE table_name = '{name}' ORDER BY position" for name in NAMES],
    *[f"SELECT * FROM audit.columns('{name}') ORDER BY generation, first_version, place" for name in NAMES],
    *[f"SELECT * FROM audit.missing('{name}') ORDER BY generation, first_version" for name in NAMES],
    *[f"SELECT * FROM audit.verify('{name}')" for name in NAMES],
    *[rows_of(f"audit.as_of('{name}', {v})") for name, last in LAST_VERSIONS.items() for v in range(last + 1)],
    rows_of("audit.as_of('rates', 1, 1)"),
    *[f"SELECT * FROM audit.{ask}('{name}', '{key}')" for ask in ("row_history", "blame") for name, key in KEYS],
    *[diff(f"'{name}', 0, {last}") for name, last in {**LAST_VERSIONS, "readings": 1}.items()],
    diff("'rates', 1, 0, 1, 2"),
    f"SELECT * FROM public.deletes {IN_ORDER}, version, key",
    "SELECT * FROM public.first_lines ORDER BY line",
]
AS_EACH_ROLE = [
    'SELECT name FROM audit.tables ORDER BY name COLLATE "C"',
    f"SELECT table_name, count(*), count(parameters) AS parameters FROM audit.commits GROUP BY 1 {IN_ORDER}",
    f"SELECT table_name, count(*) FROM audit.changes GROUP BY 1 {IN_ORDER}",
    rows_of("audit.as_of('order_lines', 3)"),
    rows_of("audit.as_of('people', 4)"),
    """SELECT * FROM audit.row_history('order_lines', '{"order_id": "A-1", "line": 1}')""",
    """SELECT * FROM audit.blame('order_lines', '{"order_id": "A-1", "line": 1}')""",
    "SELECT * FROM audit.verify('order_lines')",
    "SELECT count(*) FROM archive.commits",
    "DELETE FROM archive.ledger",
    "SELECT audit.grant_reader_of_all('released_reader')",
]
QUESTIONS = [(None, sql) for sql in AS_OWNER] + [
    (f"released_{role}", sql) for role in ("writer", "reader", "monitor") for sql in AS_EACH_ROLE
]

SALT = "'00112233-4455-6677-8899-aabbccddeeff'"


def row(table, fields):
    return f"jsonb_populate_record(NULL::archive.{table}, jsonb_build_object({fields}))"


COMMIT = f"""'generation', 2, 'version', 7, 'fingerprint', 'f', 'committed_at', '2026-03-01 13:00:00.5+01', \
'operation', 'UPDATE', 'user_name', 'zoë', 'user_id', 'u', 'job_id', 'j', 'run_id', 'r', 'notebook_id', 'n', \
'cluster_id', 'c', 'statement_id', 's', 'metrics', '{{"n": 1}}'::jsonb, 'renamed', ARRAY['a', 'b'], \
'user_metadata', 'a "note"', 'parameters', '{{"p": 1}}'::jsonb, 'raw', '{{"r": 1}}'::jsonb, 'salt', {SALT}"""
BATCH = """'method', 'files', 'rows', 3, 'inserted', 1, 'updated', 2, 'deleted', 0, 'before_schema', 1, \
'after_schema', 1, 'key_columns', ARRAY['id'], 'is_complete', true, 'seq_offset', 4, 'carry', '{"a": "b"}'::jsonb"""
CHANGE = f"""'seq', 1, 'op', 'u', 'paired_by', 'k', 'partial', true, 'changed_columns', '["v"]', 'salt', {SALT}, \
'key', '{{"id":7}}', 'before', '{{"v": 1.50}}'::jsonb, 'after', '{{"v": "é", "id": 7}}'::jsonb"""
ENTRY = """'position', 2, 'kind', 'capture', 'generation', 1, 'version', 7, 'recorded_at', '2026-03-01 12:00:00Z', \
'recorded_by', 'writer', 'detail', '{"rows": 3}'::jsonb, 'digest', sha256('')"""
SEALED = "'sealed_hash', sha256('sealed')"
SUBJECT = """'{"id": 7.50, "name": "Zoë", "day": "2026-03-01T00:00:00.000000", "none": null}'"""

HASHES = {
    "json_hash": """archive.json_hash('[1.50, "é", null, {"bb": 1, "c": 2}]')""",
    "values_hash": f"""archive.values_hash({SALT}, '{{"id":7}}', '{{"v": 1.50}}', '{{"v": "é", "id": 7}}')""",
    "values_hash of nulls": f"archive.values_hash({SALT}, NULL, NULL, NULL)",
    "commit_hash": f"archive.commit_hash({row('commits', COMMIT)})",
    "commit_hash, erased": f"archive.commit_hash({row('commits', f'{COMMIT}, {SEALED}')})",
    "leaf": f"archive.change_leaf({row('changes', CHANGE)})",
    "leaf, erased": f"archive.change_leaf({row('changes', f'{CHANGE}, {SEALED}')})",
    "entry_hash": f"archive.entry_hash(sha256('previous'), 'orders', {row('ledger', ENTRY)})",
    "entry_hash of the first": f"archive.entry_hash(NULL, 'orders', {row('ledger', ENTRY)})",
    "erasure_digest of a subject": "(SELECT archive.erasure_digest(e) FROM archive.erasures e WHERE id = 1)",
    "erasure_digest of a column": "(SELECT archive.erasure_digest(e) FROM archive.erasures e WHERE id = 2)",
}
VECTORS = {
    **{name: f"encode({sql}, 'hex')" for name, sql in HASHES.items()},
    "utc_text": "archive.utc_text('2026-03-01 13:00:00.5+01')",
    "batch_detail": f"""archive.batch_detail({row('batches', f"{BATCH}, 'is_baseline', false")}, {row('commits', COMMIT)})""",
    "batch_detail of a baseline": f"""archive.batch_detail({row('batches', f"{BATCH}, 'is_baseline', true")}, {row('commits', COMMIT)})""",
    "subject_text of a number": "archive.subject_text('7.50')",
    "subject_text of midnight": """archive.subject_text('"2026-03-01T00:00:00.000000"')""",
    "subject_digest": f"archive.subject_digest({SALT}, {SUBJECT}, ARRAY['id', 'name', 'day', 'none'])",
}
