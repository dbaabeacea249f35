"""Two cores against one, on one large file and on many."""

from __future__ import annotations

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean, median

import dataset
from probes.lab import Lab, at_least, pipeline_of
from process import RunFailed

LEAST_SPEED_UP = 1.7
WORKLOADS = ["ysb", "etl", "keyed", "dedup", "join", "csv"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--workloads", nargs="+", choices=WORKLOADS, default=["ysb", "keyed"], help="what to run")
    add("--events", type=at_least(10_000), default=8_000_000, help="events in each workload")
    add("--repeat", type=at_least(1), default=3, help="passes on each number of cores")


def run(lab: Lab, args: argparse.Namespace) -> None:
    allowed = sorted(os.sched_getaffinity(0))
    if len(allowed) < 2:
        raise RunFailed("this probe needs two cores")
    for workload in args.workloads:
        for layout, files in (("one file", 1), (f"{dataset.FILES} files", dataset.FILES)):
            source = lab.input(workload, args.events, files)
            seconds: dict[int, list[float]] = {1: [], 2: []}
            apart: list[float] = []
            one_pass = partial(pinned_pass, lab, pipeline_of(workload), source, args.events)
            for _ in range(args.repeat):
                for count, times in seconds.items():
                    times.append(one_pass(allowed[:count]))
                with ThreadPoolExecutor(2) as pool:
                    apart.append(mean(pool.map(one_pass, [allowed[:1], allowed[1:2]])))
            one, two = median(seconds[1]), median(seconds[2])
            lab.verdict(
                f"{workload}, {layout}: {one:.3f} s on one core, {two:.3f} s on two, {one / two:.2f}x; "
                f"two processes with a core each get {2 * one / median(apart):.2f}x from this machine",
                f"at least {LEAST_SPEED_UP}x",
                one / two >= LEAST_SPEED_UP,
            )


def pinned_pass(lab: Lab, pipeline: str, source: Path, events: int, cores: list[int]) -> float:
    os.sched_setaffinity(0, cores)  # of this thread, and so of the runner that it starts
    return lab.one_pass(pipeline, source, events).seconds
