"""Reads folders with DuckDB, which knows nothing of _spark_metadata. Each line of input names a glob, and is answered with its rows."""

import json
import sys

import duckdb

for line in sys.stdin:
    pattern = line.strip()
    reader = "read_parquet" if pattern.endswith(".parquet") else "read_json"
    try:
        found = duckdb.execute("SELECT count(*) FROM glob(?)", [pattern]).fetchall()[0][0]
        rows = duckdb.execute(f"SELECT * FROM {reader}(?)", [pattern]).fetchall() if found else []
        answer = json.dumps({"rows": sorted(repr(row) for row in rows)})
    except duckdb.Error as error:
        answer = json.dumps({"error": str(error)})
    print(answer, flush=True)
