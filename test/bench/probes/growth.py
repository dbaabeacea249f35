"""Time and peak memory for ten times the input, as more batches and as one larger batch."""

from __future__ import annotations

import argparse
from pathlib import Path
from statistics import median

import dataset
from probes.lab import Lab, at_least, pipeline_of, with_batch_files

FACTOR = 10
MOST_TIME = 11
MOST_MEMORY = 1.1  # "no more", with room for where the collector's cycles fall
BOUNDED_STATE = ["ysb", "etl", "dedup", "join", "csv"]  # keyed has more keys in a larger input
# Its state is the same however many rows a batch has.
SAME_KEYS = "ysb"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--workloads", nargs="+", choices=BOUNDED_STATE, default=["ysb", "dedup"], help="run as more batches")
    add("--events", type=at_least(10_000), default=2_000_000, help="events in the smaller input")
    add("--repeat", type=at_least(1), default=3, help="passes at each size")


def run(lab: Lab, args: argparse.Namespace) -> None:
    for workload in args.workloads:
        small = lab.input(workload, args.events)
        large = lab.input(workload, FACTOR * args.events, FACTOR * dataset.FILES, FACTOR * dataset.MINUTES)
        compare(lab, f"{workload}, {FACTOR}x the batches", pipeline_of(workload), small, large, args)
    small = lab.input(SAME_KEYS, args.events)
    one_batch = with_batch_files(pipeline_of(SAME_KEYS), FACTOR * dataset.FILES)
    compare(lab, f"{SAME_KEYS}, one batch {FACTOR}x as large", one_batch, small, repeated(lab, small), args)


def repeated(lab: Lab, source: Path) -> Path:
    """Returns an input with each file of each stream linked many times: more rows for the same state."""
    target = lab.scratch / "repeated"
    target.mkdir()
    for entry in source.iterdir():
        if entry.is_file():
            (target / entry.name).hardlink_to(entry)
            continue
        (target / entry.name).mkdir()
        for part in entry.iterdir():
            for copy in range(FACTOR):
                (target / entry.name / f"{copy}-{part.name}").hardlink_to(part)
    return target


def compare(lab: Lab, title: str, pipeline: str, small: Path, large: Path, args: argparse.Namespace) -> None:
    pairs = [(lab.one_pass(pipeline, small, args.events), lab.one_pass(pipeline, large, FACTOR * args.events)) for _ in range(args.repeat)]
    before, after = (median(usage.seconds for usage in side) for side in zip(*pairs, strict=True))
    figure = f"{title}: {before:.3f} s, then {after:.3f} s, {after / before:.2f}x"
    lab.verdict(figure, f"at most {MOST_TIME}x", after / before <= MOST_TIME)
    before, after = (median(usage.peak_rss for usage in side) / 2**20 for side in zip(*pairs, strict=True))
    figure = f"{title}: peak {before:.0f} MiB, then {after:.0f} MiB, {after / before:.2f}x"
    lab.verdict(figure, f"no more, taken as at most {MOST_MEMORY}x", after / before <= MOST_MEMORY)
