"""Builds one benchmark table with delta-rs: tables.py KIND FOLDER SIZE [feed]."""

import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl
from deltalake import DeltaTable, Field, write_deltalake

FILE_ROWS = 100_000
FEED = {"delta.enableChangeDataFeed": "true"}


def orders(first, count):
    """Rows of 8 columns. Values come from hashes of the id, so every build is the same."""
    row = pl.col("id")
    return (
        pl.DataFrame({"id": pl.int_range(first, first + count, eager=True)})
        .with_columns(
            customer_id=(row.hash(1) % 1_000_000).cast(pl.Int64),
            status=(row.hash(2) % 4).replace_strict({0: "new", 1: "paid", 2: "shipped", 3: "returned"}),
            amount=((row.hash(3) % 1_000_000) / 100).cast(pl.Decimal(12, 2)),
            weight=(row.hash(4) % 100_000) / 1000,
            quantity=(row.hash(5) % 100).cast(pl.Int32),
            created_at=pl.from_epoch(1_700_000_000_000_000 + row * 1_000_003, "us").dt.replace_time_zone("UTC"),
            note="order " + (row.hash(6) % 10**12).cast(pl.String),
        )
        .to_arrow()
    )


def wide(count, columns):
    row = pl.col("id")
    value = lambda i: (row.hash(i) % 100_000).cast(pl.Int32 if i % 2 else pl.String)  # noqa: E731
    ids = pl.DataFrame({"id": pl.int_range(count, eager=True)})
    return ids.with_columns(quantity=pl.lit(0), **{f"column_{i}": value(i) for i in range(2, columns)}).to_arrow()


def in_files(folder, rows, configuration):
    for first in range(0, rows, FILE_ROWS):
        write_deltalake(folder, orders(first, min(FILE_ROWS, rows - first)), mode="append", configuration=configuration)


def add_one(folder, predicate):
    DeltaTable(folder).update({"quantity": "quantity + 1"}, predicate=predicate)


def small_update(folder, rows, configuration):
    in_files(folder, rows, configuration)
    add_one(folder, "id >= 1000 AND id < 2000")


def insert(folder, rows, configuration):
    write_deltalake(folder, orders(0, rows), configuration=configuration)


def merge(folder, rows, configuration):
    """On a table of 1.5 times `rows`: half of `rows` update every third row, and half are new."""
    size = rows * 3 // 2
    in_files(folder, size, configuration)
    old = pl.from_arrow(orders(0, size)).filter(pl.col("id") % 3 == 0).with_columns(pl.col("quantity") + 1)
    source = pl.concat([old, pl.from_arrow(orders(size, rows // 2))]).to_arrow()
    merger = DeltaTable(folder).merge(source, "t.id = s.id", source_alias="s", target_alias="t")
    merger.when_matched_update_all().when_not_matched_insert_all().execute()


def backlog(folder, commits, _):
    """An append costs delta-rs more as the log grows, so they are made in short tables, and moved into one."""
    write_deltalake(folder, orders(0, 10))
    for first in range(1, commits, 10):
        with tempfile.TemporaryDirectory() as short:
            table = DeltaTable.create(short, orders(0, 10).schema)
            for version, commit in enumerate(range(first, min(first + 10, commits)), 1):
                write_deltalake(table, orders(commit * 10, 10), mode="append")
                shutil.copy(f"{short}/_delta_log/{version:020}.json", f"{folder}/_delta_log/{commit:020}.json")
            for file in Path(short).glob("*.parquet"):
                shutil.move(file, folder)
        if commit % 500 == 0:
            DeltaTable(folder).create_checkpoint()


def hourly(folder, rows, _):
    """A day of an ordinary table: each hour, in turn, 100 rows are updated or 500 are appended."""
    write_deltalake(folder, orders(0, rows))
    for hour in range(24):
        if hour % 2:
            write_deltalake(folder, orders(rows + hour * 500, 500), mode="append")
        else:
            add_one(folder, f"id >= {hour * 20} AND id < {hour * 20 + 100}")


def rebuild(folder, rows, _):
    """Overwritten whole, with one row in a hundred different."""
    write_deltalake(folder, orders(0, rows))
    changed = pl.from_arrow(orders(0, rows)).with_columns(pl.col("quantity") + (pl.col("id") % 100 == 0))
    write_deltalake(folder, changed.to_arrow(), mode="overwrite")


def refill(folder, rows, _):
    """Emptied and filled again, with ten rows different."""
    write_deltalake(folder, orders(0, rows))
    DeltaTable(folder).delete()
    changed = pl.from_arrow(orders(0, rows)).with_columns(pl.col("quantity") + (pl.col("id") % (rows // 10) == 0))
    write_deltalake(folder, changed.to_arrow(), mode="append")


def three_rows(folder, rows, _):
    write_deltalake(folder, orders(0, rows))
    add_one(folder, "id < 3")


def churn(folder, commits, _):
    """Each commit changes every one of 2,000 rows."""
    rows = pl.from_arrow(orders(0, 2000))
    write_deltalake(folder, rows.to_arrow())
    table = DeltaTable(folder)
    for commit in range(1, commits):
        write_deltalake(table, rows.with_columns(pl.col("quantity") + commit).to_arrow(), mode="overwrite")


def with_added_columns(folder, rows, columns):
    write_deltalake(folder, orders(0, rows))
    table = DeltaTable(folder)
    for column in range(columns):
        table.alter.add_columns(Field(f"added_{column}", "string"))


def ten_columns(folder, rows, _):
    with_added_columns(folder, rows, 10)


def added_columns(folder, columns, _):
    with_added_columns(folder, 1001, columns)


def optimize(folder, rows, _):
    in_files(folder, rows, None)
    DeltaTable(folder).optimize.compact()


def columns_100(folder, rows, _):
    write_deltalake(folder, wide(rows, 100))
    add_one(folder, "true")


def columns_500(folder, rows, _):
    write_deltalake(folder, wide(rows, 500))
    add_one(folder, "id % 2 = 0")


def large_values(folder, rows, _):
    import base64
    import random

    text = [base64.b64encode(random.Random(i).randbytes(786_432)).decode() for i in range(rows)]
    write_deltalake(folder, pl.DataFrame({"id": range(rows), "quantity": 0, "body": text}).to_arrow())
    add_one(folder, "id % 2 = 0")


if __name__ == "__main__":
    kind, folder, size, *feed = sys.argv[1:]
    globals()[kind](folder, int(size), FEED if feed else None)
