"""What users would write instead: peers.py PEER TABLE VERSION DATABASE_URL RUNS KEY. Prints one line of JSON a run.

Start-up is not timed. The time-travel peers only find the changes; the change-feed peers also store them.
"""

import io
import json
import os
import sys
import time
from urllib.parse import urlparse

import psycopg

PEER_TABLE = """
DROP TABLE IF EXISTS peer;
CREATE TABLE peer (version bigint, op text, key jsonb, data jsonb);
CREATE INDEX ON peer (key);
"""
FOUND = """
SELECT count(*), coalesce(sum((data ->> 'id')::bigint), 0), coalesce(sum((data ->> 'quantity')::bigint), 0)
FROM peer WHERE op = ANY (%s)
"""


def start_spark():
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    cores = str(os.cpu_count())
    settings = {
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.driver.memory": "8g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "8",
        "spark.databricks.delta.snapshotPartitions": cores,
        "spark.sql.session.timeZone": "UTC",
    }
    spark = SparkSession.builder.master(f"local[{cores}]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    return spark


def spark_time_travel(table, version, *_):
    spark = start_spark()
    at = lambda v: spark.read.format("delta").option("versionAsOf", v).load(table)  # noqa: E731
    at(0).exceptAll(at(0).limit(1)).count()

    def run():
        sides = {"removed": at(version - 1).exceptAll(at(version)), "added": at(version).exceptAll(at(version - 1))}
        rows = {side: frame.collect() for side, frame in sides.items()}
        return {side: [len(r), sum(x.id for x in r), sum(x.quantity for x in r)] for side, r in rows.items()}

    return run


def spark_feed(table, version, url, key):
    from pyspark.sql import functions as f

    spark = start_spark()
    spark.read.format("delta").load(table).limit(1).collect()
    server = urlparse(url)
    jdbc = f"jdbc:postgresql://{server.hostname}:{server.port}{server.path}?stringtype=unspecified&reWriteBatchedInserts=true"

    def run():
        options = {"readChangeFeed": "true", "startingVersion": version, "endingVersion": version}
        feed = spark.read.format("delta").options(**options).load(table)
        feed.select(
            f.col("_commit_version").alias("version"),
            f.col("_change_type").alias("op"),
            f.to_json(f.struct(key)).alias("key"),
            f.to_json(f.struct(*[name for name in feed.columns if not name.startswith("_")])).alias("data"),
        ).write.jdbc(jdbc, "peer", "append", {"user": server.username, "batchsize": "10000", "driver": "org.postgresql.Driver"})

    return run


def delta_rs_feed(table, version, url, key):
    import polars as pl
    import pyarrow as pa
    from deltalake import DeltaTable

    def run():
        feed = DeltaTable(table).load_cdf(starting_version=version, ending_version=version)
        statement = "COPY peer FROM STDIN WITH (FORMAT csv, DELIMITER E'\\x01', QUOTE E'\\x02')"
        with psycopg.connect(url) as connection, connection.cursor().copy(statement) as copy:
            for batch in pa.RecordBatchReader.from_stream(feed):
                lines = io.BytesIO()
                pl.from_arrow(batch).select(
                    "_commit_version",
                    "_change_type",
                    key=pl.struct(key).struct.json_encode(),
                    data=pl.struct(pl.exclude("^_.*$")).struct.json_encode(),
                ).write_csv(lines, include_header=False, separator="\x01", quote_style="never")
                copy.write(lines.getbuffer())

    return run


if __name__ == "__main__":
    peer, table, version, url, runs, key = sys.argv[1:]
    run = globals()[peer](table, int(version), url, key)
    with psycopg.connect(url, autocommit=True) as database:
        for _ in range(int(runs)):
            database.execute(PEER_TABLE)
            database.execute("CHECKPOINT")
            started = time.perf_counter()
            found = run()
            seconds = time.perf_counter() - started
            sides = {"removed": ["delete", "update_preimage"], "added": ["insert", "update_postimage"]}
            found = found or {side: [int(n) for n in database.execute(FOUND, [ops]).fetchone()] for side, ops in sides.items()}
            print(json.dumps({"seconds": seconds, "found": found}), flush=True)
        database.execute("DROP TABLE peer")
