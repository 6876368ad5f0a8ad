"""Writes test/privacy/patients with Spark:  "$(test/tools/install.sh)/bin/python" test/privacy/write_patients.py

Every value is made up, and spelled so that a search of a whole dump finds it nowhere else.
"""

import shutil
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE.parent / "writers"), str(HERE.parent / "fixtures" / "recipes")]

from recipe import MAPPING, SparkTable  # noqa: E402
from spark_session import start_spark  # noqa: E402


def patient(n, word):
    return f"""(70000{n}L, 'Name {word}', '90{n}-55-432{n}', 'note-{word}', 1,
        named_struct('email', '{word}@example.com', 'city', 'city-{word}'),
        array(named_struct('ward', 'ward-{word}', 'code', 'code-{word}')))"""


def write(t):
    rows = ", ".join(patient(n, word) for n, word in enumerate(["quokka", "ibex", "lemur"], 1))
    t.create(f"SELECT * FROM VALUES {rows} AS r(id, name, ssn, notes, etl_run, contact, visits)", MAPPING)
    t.spark.conf.set("spark.databricks.delta.commitInfo.userMetadata", "call from Name quokka, case 12")
    t.sql("UPDATE $t SET notes = 'later-note-quokka' WHERE ssn = '901-55-4321'")  # 1
    t.spark.conf.unset("spark.databricks.delta.commitInfo.userMetadata")
    t.sql(
        "UPDATE $t SET etl_run = 2",  # 2
        "UPDATE $t SET contact.city = 'moved-ibex' WHERE id = 700002",  # 3
        "ALTER TABLE $t RENAME COLUMN ssn TO tax_number",  # 4
        "UPDATE $t SET name = 'Wed quokka' WHERE tax_number IN ('901-55-4321', 'nobody')",  # 5
        "ALTER TABLE $t ADD COLUMN spouse_ssn STRING",  # 6
        """MERGE INTO $t t USING (SELECT 700002L AS who) s ON t.id = s.who
           WHEN MATCHED AND t.contact.email = 'ibex@example.com' THEN UPDATE SET spouse_ssn = '977-55-1111'""",  # 7
        f"INSERT INTO $t SELECT *, NULL FROM VALUES {patient(4, 'okapi')}",  # 8
        "ALTER TABLE $t RENAME COLUMN id TO patient_id",  # 9
        "UPDATE $t SET contact.city = 'moved-quokka' WHERE name = 'Wed quokka'",  # 10
        "DELETE FROM $t WHERE patient_id = 700003",  # 11
        "DELETE FROM $t WHERE patient_id = 700001 AND tax_number = '901-55-4321'",  # 12
        "RESTORE $t TO VERSION AS OF 3",  # 13
        f"INSERT INTO $t VALUES {patient(5, 'tapir')}",  # 14
    )


with tempfile.TemporaryDirectory() as scratch:
    table = SparkTable(Path(scratch) / "patients", start_spark(Path(scratch) / "warehouse"))
    write(table)
    shutil.rmtree(HERE / "patients", ignore_errors=True)
    shutil.copytree(table.path, HERE / "patients" / "table", ignore=shutil.ignore_patterns("*.crc"))
    lines = (f'{{"version":{version},"rows":[{",".join(rows)}]}}\n' for version, rows in enumerate(table.snapshots))
    (HERE / "patients" / "snapshots.jsonl").write_text("".join(lines))
