"""Prints the row count and an order-independent checksum of a sink folder: digest.py WORKLOAD FOLDER."""

# mypy: disable-error-code="import-not-found"
from __future__ import annotations

import sys
from pathlib import Path

import duckdb

from catalog import WORKLOADS, Workload


def is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def reader_of(workload: Workload, columns: dict[str, str], sample: Path) -> str:
    if is_parquet(sample):
        return "read_parquet(?)"
    if workload.sink != "csv":
        return f"read_ndjson(?, columns = {columns})"
    stored = {name: kind for name, kind in columns.items() if name not in workload.partition_by}
    folders = f"hive_partitioning = {bool(workload.partition_by)}, hive_types_autocast = false"
    dialect = """auto_detect = false, header = true, quote = '"', escape = '"'"""
    return f"read_csv(?, columns = {stored}, {dialect}, {folders})"


def digest(workload: Workload, folder: Path) -> str:
    # Names that start with a dot or an underscore are metadata or unfinished files.
    pattern = "*=*/" * len(workload.partition_by) + "[!._]*"
    files = [path for path in folder.glob(pattern) if path.is_file() and path.stat().st_size]
    if not files:
        return "0 rows"
    columns = dict(column.split() for column in workload.columns.split(", "))
    reader = reader_of(workload, columns, files[0])
    values = ", ".join(f"CAST({name} AS {kind})" for name, kind in columns.items())
    with duckdb.connect() as db:
        db.execute("SET enable_progress_bar = false")
        db.execute("SET TimeZone = 'UTC'")
        query = f"SELECT count(*), coalesce(sum(hash({values})), 0) FROM {reader}"
        ((rows, total),) = db.execute(query, [list(map(str, files))]).fetchall()
    return f"{rows} rows, {total % 2**64:016x}"


if __name__ == "__main__":
    print(digest(WORKLOADS[sys.argv[1]], Path(sys.argv[2])))
