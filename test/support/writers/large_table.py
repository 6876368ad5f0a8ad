"""Writes one large table with delta-rs: large_table.py KIND FOLDER. Prints what the test should find, as JSON."""

import base64
import hashlib
import json
import random
import sys

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake


def large_values(folder):
    """300 rows of 1 MB that don't compress. Gives each value's MD5."""
    bodies = [base64.b64encode(random.Random(id).randbytes(786_432)) for id in range(300)]
    write_deltalake(folder, pa.table({"id": range(300), "body": pa.array(bodies, pa.string())}))
    return [hashlib.md5(body).hexdigest() for body in bodies]


def huge_value(folder):
    """Ten small rows, and then one of them has 400 MB."""
    for body in ("small", "x" * 400_000_000):
        write_deltalake(folder, pa.table({"id": range(10), "body": ["small"] * 9 + [body]}), mode="overwrite")


def longest_last(folder):
    """60,000 rows of 1 kB, of which the last has 5 kB. Their ids lie on both sides of 0, and go past 32 bits."""
    ids = [(n - 30_000) * 2_147_483_647 // 100 for n in range(60_000)]
    write_deltalake(folder, pa.table({"id": ids, "body": ["é\\\n" * 200] * 59_999 + ["x" * 5000]}))
    return ids[::9_900]


def large_in_memory(folder):
    """60 columns of short strings, which take many times their size in a hash table. One row is then updated."""
    texts = {f"text_{n}": ["x" * 20, "y" * 20] * 20_000 for n in range(60)}
    write_deltalake(folder, pa.table({"id": range(40_000), "quantity": [0] * 40_000, **texts}))
    DeltaTable(folder).update({"quantity": "1"}, predicate="id = 7")


def churn(folder):
    """Version v of 20 gives each of 1,000 rows the note "v<v>-" and some noise. Version 12 adds a column."""
    for version in range(20):
        notes = [f"v{version}-{random.Random(version * 1000 + id).randbytes(30).hex()}" for id in range(1000)]
        columns = {"id": range(1000), "note": notes, **({"extra": [version] * 1000} if version >= 12 else {})}
        write_deltalake(folder, pa.table(columns), mode="overwrite", schema_mode="overwrite")


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](sys.argv[2])))
