"""The cost of a small batch against many keys of state and against few."""

from __future__ import annotations

import argparse
import os
import random
import time
from statistics import median

import progress
from probes.lab import SEED, Lab, at_least, expect, publish, spacing_ms

FEW_KEYS = 10_000
MOST_COST = 1.5

PIPELINE = {
    "sources": {"ids": {"format": "csv", "schema": "id BIGINT", "options": {"path": "in", "maxFilesPerTrigger": 1}}},
    "queries": [
        {
            "name": "state",
            "sql": "SELECT id, count(*) AS n FROM ids GROUP BY id",
            "outputMode": "update",
            "checkpointLocation": "checkpoint",
            "sink": {"format": "noop"},
        }
    ],
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--keys", type=at_least(FEW_KEYS), default=10_000_000, help="keys in the large state")
    add("--batches", type=at_least(10), default=1000, help="small batches in a pass")
    add("--rows", type=at_least(1), default=100, help="rows in a small batch, on random keys of the state")
    add("--repeat", type=at_least(1), default=3, help="passes at each size")


def run(lab: Lab, args: argparse.Namespace) -> None:
    pairs = [(one_pass(lab, FEW_KEYS, args), one_pass(lab, args.keys, args)) for _ in range(args.repeat)]
    few, many = map(median, zip(*pairs, strict=True))
    lab.verdict(
        f"{few:.3f} ms a batch with {FEW_KEYS:,} keys, {many:.3f} ms with {args.keys:,}, {many / few:.2f}x",
        f"about the same, taken as at most {MOST_COST}x",
        many / few <= MOST_COST,
    )


def one_pass(lab: Lab, keys: int, args: argparse.Namespace) -> float:
    """Loads the keys in one batch, and returns the mean milliseconds of the small batches that follow."""
    folder = lab.stage(PIPELINE)
    dice, first = random.Random(SEED), time.time() - args.batches - 1
    with (folder / "in" / "all.csv").open("w") as file:
        file.writelines(f"{key}\n" for key in range(keys))
    os.utime(file.name, (first, first))
    for batch in range(1, args.batches + 1):
        rows = "".join(f"{dice.randrange(keys)}\n" for _ in range(args.rows))
        publish(folder / "in" / f"{batch:07}.csv", rows, first + batch)
    usage = lab.finish(folder)
    load, *small = progress.read(folder)
    expect("keys loaded", load.state_rows, keys, folder)
    expect("small batches", sum(batch.input_rows == args.rows for batch in small), args.batches, folder)
    expect("keys at the end", small[-1].state_rows, keys, folder)
    times = [batch.trigger_ms for batch in small]
    print(
        f"{keys:>12,} keys: loaded in {load.trigger_ms / 1000:.2f} s, then mean {spacing_ms(small):.3f} ms, "
        f"median {median(times):.0f} ms, slowest {max(times):.0f} ms; peak {usage.peak_rss / 2**20:,.0f} MiB",
        flush=True,
    )
    return spacing_ms(small)
