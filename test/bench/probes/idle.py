"""The CPU share of idle queries that each watch a folder with the default trigger."""

from __future__ import annotations

import argparse
import time

import process
from peer import PROGRESS_LOG
from probes.lab import Lab, at_least, publish

MOST_SHARE = 0.02


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--queries", type=at_least(1), default=100, help="queries in the process")
    add("--settle", type=at_least(1), default=10, help="idle seconds before the measurement")
    add("--seconds", type=at_least(1), default=30, help="seconds measured")


def pipeline(names: list[str]) -> dict[str, object]:
    return {
        "conf": {"spark.sql.streaming.checkpointLocation": "checkpoints"},
        "sources": {name: {"format": "json", "schema": "id BIGINT", "options": {"path": f"in/{name}"}} for name in names},
        "queries": [
            {
                "name": name,
                "sql": f"SELECT id, count(*) AS n FROM {name} GROUP BY id",
                "outputMode": "update",
                "sink": {"format": "noop"},
            }
            for name in names
        ],
    }


def run(lab: Lab, args: argparse.Namespace) -> None:
    names = [f"watch{number}" for number in range(args.queries)]
    folder = lab.stage(pipeline(names))
    for name in names:
        (folder / "in" / name).mkdir()
        publish(folder / "in" / name / "first.json", '{"id":1}\n')
    with lab.start(folder, ("--progress-log", PROGRESS_LOG, "--listen", "127.0.0.1:0")) as live:
        live.await_batches(args.queries)
        settling = cpu_share(live.child.pid, args.settle)
        share = cpu_share(live.child.pid, args.seconds)
        memory = process.peak_rss(live.child.pid)
        # A query that had stopped watching would be cheap too.
        start = time.perf_counter()
        for name in names:
            publish(folder / "in" / name / "second.json", '{"id":2}\n')
        live.await_batches(2 * args.queries)
        woken = time.perf_counter() - start
    print(f"first {args.settle} s: {settling:.2%} of a core; peak {memory / 2**20:.0f} MiB")
    print(f"afterwards every query had read a new file within {woken:.2f} s")
    figure = f"{args.queries} idle queries use {share:.2%} of a core over {args.seconds} s"
    lab.verdict(figure, f"under {MOST_SHARE:.0%}", share < MOST_SHARE)


def cpu_share(pid: int, seconds: float) -> float:
    before, start = process.tree_cpu_seconds(pid), time.perf_counter()
    time.sleep(seconds)
    return (process.tree_cpu_seconds(pid) - before) / (time.perf_counter() - start)
