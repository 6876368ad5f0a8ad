"""Stores a small archive with a released build, and keeps its dump, its receipt and its answers.

    $(test/tools/install.sh)/bin/python test/release/recipe.py BUILT_RELEASE POSTGRES_URL OUT_FOLDER

It needs psql, pg_dump and openssl, and a superuser's URL. What it made for a release is never made again.
"""

import csv
import gzip
import io
import json
import os
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, write_deltalake

from questions import QUESTIONS, VECTORS

RELEASE, SERVER, OUT = Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])
FIXTURES = RELEASE / "test/fixtures/tables"
LAKE = Path("/tmp/lake")
DATABASE = SERVER.rsplit("/", 1)[0] + "/released_archive"
ROLES = ["released_writer", "released_reader", "released_monitor"]
MASK_KEY = "0123456789abcdef" * 4
NULL = "\\N"
SETTINGS = {
    "people": {"key": ["id"], "mask": {"ssn": "hash", "contact.email": "redact", "loaded_at": "ignore"}},
    "order_lines": {"key": ["order_id", "line"]},
    "tickets": {"key": ["id"]},
    "rates": {"key": ["currency"]},
    "readings": {"key": ["id"]},
    "events": {},
    "renamed": {"key": ["ident"]},
    "growing": {"key": ["id"]},
}


def psql(sql, url=DATABASE):
    command = ["psql", url, "-qX", "--csv", "-P", f"null={NULL}", "-v", "ON_ERROR_STOP=1", "-v", "VERBOSITY=sqlstate"]
    return subprocess.run([*command, "-c", sql], capture_output=True, text=True, env={**os.environ, "PGTZ": "UTC"})


def execute(sql, url=DATABASE):
    done = psql(sql, url)
    assert done.returncode == 0, done.stderr


def delta_audit(*args, expect=0):
    env = {**os.environ, "DATABASE_URL": DATABASE, "DELTA_AUDIT_MASK_KEY": MASK_KEY}
    done = subprocess.run(["node", RELEASE / "dist/src/cli/main.js", *args], env=env)
    assert done.returncode == expect, (args, done.returncode)


def sync(name, expect=0):
    config = LAKE / "config.json"
    config.write_text(json.dumps({"tables": [{"path": str(LAKE / name), "name": name, **SETTINGS[name]}]}))
    delta_audit("sync", "--config", config, expect=expect)


def by(user, **more):
    return {"commit_properties": CommitProperties(custom_metadata={"userName": f"{user}@example.com", **more})}


def write(name, rows, user="loader", mode="append", **options):
    write_deltalake(LAKE / name, pa.Table.from_pylist(rows), mode=mode, **by(user), **options)


def update(name, values, where, user, **more):
    DeltaTable(LAKE / name).update(values, predicate=where, **by(user, **more))


def delete(name, where, user):
    DeltaTable(LAKE / name).delete(where, **by(user))


def added_file(name, version):
    actions = map(json.loads, (LAKE / name / f"_delta_log/{version:020}.json").read_text().splitlines())
    return LAKE / name / next(action["add"]["path"] for action in actions if "add" in action)


def damage(name, version):
    added_file(name, version).write_bytes(b"not Parquet")


def people():
    """Masks, a subject's erasure and a column's, and a capture under both."""

    def person(id, name):
        return {
            "id": id,
            "name": name,
            "ssn": f"111-22-000{id}",
            "phone": f"555-010{id}",
            "salary": Decimal("1000.50") * id,
            "contact": {"email": f"{name.lower()}@example.org", "city": "Zürich"},
            "loaded_at": id,
        }

    write("people", [person(id, name) for id, name in enumerate(["Annika", "Bertil", "Carmen", "Dmitri"], 1)])
    update("people", {"salary": "2500.75"}, "name = 'Bertil'", "ann", userMetadata="a raise for Bertil")
    update("people", {"ssn": "'111-22-9999'"}, "ssn = '111-22-0003'", "bob")
    delete("people", "id = 4", "ann")
    sync("people")
    delta_audit("erase", "people", "--key", "id=2", "--reason", "request 2291", "--yes")
    delta_audit("erase", "people", "--column", "phone", "--reason", "should have been masked", "--yes")
    update("people", {"salary": "salary + 1"}, "id <= 2", "bob")
    sync("people")


def order_lines():
    """A composite key, an added column, and a gap that is recovered after its baseline was taken."""
    write("order_lines", [{"order_id": f"A-{n // 2}", "line": n % 2, "quantity": n} for n in range(6)])
    sync("order_lines")
    update("order_lines", {"quantity": "30"}, "order_id = 'A-1' AND line = 1", "ann")
    delete("order_lines", "order_id = 'A-2'", "bob")
    write("order_lines", [{"order_id": "A-3", "line": 0, "quantity": 7, "note": "rush"}], schema_mode="merge")
    lost = added_file("order_lines", 1)
    lost.rename(LAKE / "lost")
    sync("order_lines", expect=3)
    (LAKE / "lost").rename(lost)
    delta_audit("retry", "order_lines")


def tickets():
    """A skipped version whose reason names a subject, a waived retention gap, and a pending version."""
    write("tickets", [{"id": 1, "reporter": "erik@example.org"}, {"id": 2, "reporter": "fatima@example.org"}])
    sync("tickets")
    for id in (3, 4):
        write("tickets", [{"id": id, "reporter": "gus@example.org"}])
        damage("tickets", id - 2)
    write("tickets", [{"id": 5, "reporter": "hana@example.org"}])
    sync("tickets", expect=1)
    delta_audit("skip", "tickets", "1", "--reason", "erik@example.org asked us to give it up", expect=3)
    # Only a warehouse refuses time travel, so this calls what a capture calls when one does.
    execute("""SELECT FROM archive.record_gaps(ARRAY(SELECT id FROM archive.commits WHERE status = 'pending'),
               'retention', 'Time travel was refused.')""")
    delta_audit("skip", "tickets", "2", "--reason", "its files are gone")
    write("tickets", [{"id": 6, "reporter": "ivo@example.org"}])
    damage("tickets", 4)
    sync("tickets", expect=1)


def rates():
    """Dropped and created again."""
    write("rates", [{"currency": "EUR", "rate": 1.1}, {"currency": "GBP", "rate": 1.3}])
    update("rates", {"rate": "1.2"}, "currency = 'EUR'", "ann")
    sync("rates")
    shutil.rmtree(LAKE / "rates")
    write("rates", [{"currency": "EUR", "rate": 1.25}, {"currency": "JPY", "rate": 0.007}])
    delete("rates", "currency = 'JPY'", "bob")
    sync("rates")


def readings():
    """A batch whose digest takes two groups of leaves."""
    write("readings", [{"id": id, "level": id % 7} for id in range(10_050)])
    update("readings", {"level": "99"}, "id IN (5, 10020)", "ann")
    sync("readings")


def events():
    """No key, and equal rows."""
    write("events", [{"kind": kind, "count": 1} for kind in ("open", "open", "close")])
    update("events", {"count": "2"}, "kind = 'close'", "ann")
    write("events", [{"kind": "open", "count": 1}], mode="overwrite")
    sync("events")


def from_spark():
    """A renamed key, and the first five of thirteen versions, from which a later build can go on."""
    shutil.copytree(FIXTURES / "key-renamed/table", LAKE / "renamed")
    sync("renamed")
    shutil.copytree(FIXTURES / "thirteen-versions/table", LAKE / "growing")
    for file in (LAKE / "growing/_delta_log").iterdir():
        if file.name >= f"{5:020}":
            file.unlink()
    sync("growing")


def grant():
    for role in ROLES:
        psql(f"CREATE ROLE {role} LOGIN")
    execute("""SELECT audit.grant_writer('released_writer'), audit.grant_reader('released_reader', 'order_lines'),
               audit.grant_monitor('released_monitor')""")
    execute("""CREATE VIEW public.deletes AS
               SELECT table_name, version, x.key, c.user_name FROM audit.changes x
               JOIN audit.commits c USING (table_name, generation, version) WHERE op = 'delete'""")
    execute("CREATE VIEW public.first_lines AS SELECT line FROM audit.as_of('order_lines', 0) line")


def answer(role, sql):
    done = psql(f"SET ROLE {role or 'NONE'}; {sql}")
    if done.returncode != 0:
        return {"role": role, "sql": sql, "refused": done.stderr.split()[-1]}
    columns, *rows = csv.reader(io.StringIO(done.stdout))
    rows = [[None if value == NULL else value for value in row] for row in rows]
    return {"role": role, "sql": sql, "columns": columns, "rows": rows}


def keep():
    key = LAKE / "signing-key.pem"
    subprocess.run(["openssl", "genpkey", "-algorithm", "ed25519", "-out", key], check=True)
    subprocess.run(["openssl", "pkey", "-in", key, "-pubout", "-out", OUT / "public-key.pem"], check=True)
    delta_audit("receipt", "--signing-key", key, "--out", OUT / "receipt.json")
    (OUT / "answers.jsonl").write_text("".join(json.dumps(answer(*question)) + "\n" for question in QUESTIONS))
    vectors = {name: {"sql": sql, "value": answer(None, f"SELECT {sql}")["rows"][0][0]} for name, sql in VECTORS.items()}
    (OUT / "vectors.json").write_text(json.dumps(vectors, indent=2) + "\n")
    # As INSERTs, and without psql's own commands, any driver can run it.
    dump = subprocess.check_output(["pg_dump", DATABASE, "--no-owner", "--rows-per-insert=1000"], text=True)
    statements = "".join(line for line in dump.splitlines(True) if not line.startswith(("\\restrict", "\\unrestrict")))
    (OUT / "archive.sql.gz").write_bytes(gzip.compress(statements.encode(), mtime=0))


LAKE.mkdir()
execute("CREATE DATABASE released_archive", SERVER)
try:
    for step in (people, order_lines, tickets, rates, readings, events, from_spark, grant, keep):
        step()
finally:
    shutil.rmtree(LAKE)
    execute("DROP DATABASE released_archive", SERVER)
