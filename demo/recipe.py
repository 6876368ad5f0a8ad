"""Writes demo/table with Apache Spark and Delta Lake:  "$(test/tools/install.sh)/bin/python" demo/recipe.py

The measurements are made up. Open-source writers record no user, so the last step adds example accounts to the log,
in the fields where Databricks puts them. Everything else is as Spark wrote it.
"""

import datetime
import json
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession

TABLE = Path(__file__).resolve().parent / "table"
ACCOUNTS = ["etl-job@example.com", "analyst@example.com", "support@example.com", "backfill-job@example.com"]
RAISED, DELETED = 72.82814960035947, 52.06579439269219


def measurements():
    draw = random.Random(1)
    rows = [
        [member, datetime.date(2026, 3, day), draw.uniform(50, 90), draw.randrange(2_000, 16_000)]
        for member in range(101, 111)
        for day in range(2, 12)
    ]
    rows[23][2], rows[67][2] = RAISED, DELETED
    return rows


def write(spark):
    health = f"delta.`{TABLE}`"
    # The checkpoint at version 3 is what lets log clean-up remove versions 0 to 2.
    spark.conf.set("spark.databricks.delta.properties.defaults.checkpointInterval", "3")
    rows = spark.createDataFrame(measurements(), "member INT, date DATE, resting_heart_rate DOUBLE, steps INT")
    rows.write.format("delta").save(str(TABLE))
    spark.sql(f"UPDATE {health} SET resting_heart_rate = resting_heart_rate + 1 WHERE resting_heart_rate = {RAISED}D")
    spark.sql(f"DELETE FROM {health} WHERE resting_heart_rate = {DELETED}D")
    spark.sql(
        f"""INSERT INTO {health} SELECT member, DATE'2026-02-01', resting_heart_rate, steps
            FROM {health} WHERE member = 105 AND date = DATE'2026-03-02'"""
    )


def add_example_accounts():
    for version, account in enumerate(ACCOUNTS):
        commit = TABLE / "_delta_log" / f"{version:020}.json"
        actions = [json.loads(line) for line in commit.read_text().splitlines()]
        for action in actions:
            if "commitInfo" in action:
                action["commitInfo"].update(userId=str(1001 + version), userName=account)
        commit.write_text("".join(json.dumps(action, separators=(",", ":")) + "\n" for action in actions))


if __name__ == "__main__":
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    shutil.rmtree(TABLE, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        session = (
            SparkSession.builder.master("local[1]")
            .config("spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension")
            .config("spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog")
            .config("spark.sql.warehouse.dir", scratch)
            .config("spark.sql.shuffle.partitions", "1")
            .config("spark.databricks.delta.snapshotPartitions", "1")
            .config("spark.ui.enabled", "false")
            .getOrCreate()
        )
        write(session)
        session.stop()
    for checksum in list(TABLE.rglob("*.crc")):
        checksum.unlink()
    add_example_accounts()
