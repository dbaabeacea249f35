"""Runs a workload's duckdb.sql as one batch query, with no state to keep and no checkpoint."""

# mypy: disable-error-code="import-not-found"
from __future__ import annotations

import os
from pathlib import Path

import duckdb

from catalog import WORKLOADS, Workload
from peer import CORES, Job, Stopwatch, Timing, run_passes


def one_pass(workload: Workload, folder: Path) -> Timing:
    os.chdir(folder)  # the query's paths are relative
    (folder / "out").mkdir()
    query = (workload.folder / "duckdb.sql").read_text()
    keys = ", ".join(workload.partition_by)
    layout = f"PARTITION_BY ({keys})" if keys else "PER_THREAD_OUTPUT"
    copy = f"COPY ({query}) TO 'out' (FORMAT {workload.sink}, {layout})"
    with duckdb.connect(config={"threads": CORES, "preserve_insertion_order": False}) as db:
        db.execute("SET enable_progress_bar = false")
        if workload.is_nexmark:
            db.execute((workload.folder.parent / "tables.sql").read_text())
        stopwatch = Stopwatch()
        db.execute(copy)
        return stopwatch.read()


def main() -> None:
    job = Job.from_argument()
    run_passes(job, duckdb.__version__, lambda folder: one_pass(WORKLOADS[job.workload], folder))


if __name__ == "__main__":
    main()
