"""Throughput with all telemetry on against all of it off, in interleaved pairs of runs."""

from __future__ import annotations

import argparse
import math
import shutil
from collections import Counter
from pathlib import Path
from statistics import mean, median, stdev

import dataset
from peer import PROGRESS_LOG
from probes import consumers
from probes.lab import LOG, Lab, at_least, expect, pipeline_of, with_batch_files
from process import RunFailed, Usage

MOST_COST = 0.02
LENGTH = 10  # the input has this many times the usual batches, so that a run spans several scrapes
ON = ("--listen", "127.0.0.1:0", "--progress-log", PROGRESS_LOG, "--log-format", "json")
OFF = ("--listen", "off", "--log-level", "error")
SIGNALS = ("/metrics", "/v1/traces", "/v1/metrics")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--workload", choices=["ysb", "keyed", "dedup", "join"], default="ysb", help="what to run")
    add("--events", type=at_least(10_000), default=20_000_000, help="events in a run")
    add("--batch-files", type=at_least(1), default=2, help=f"files in a batch, of {LENGTH * dataset.FILES}")
    add("--repeat", type=at_least(3), default=12, help="pairs of runs")


def run(lab: Lab, args: argparse.Namespace) -> None:
    source = lab.input(args.workload, args.events, LENGTH * dataset.FILES, LENGTH * dataset.MINUTES)
    pipeline = with_batch_files(pipeline_of(args.workload), args.batch_files)
    runs: dict[bool, list[Usage]] = {False: [], True: []}
    received: Counter[str] = Counter()
    output = None
    lab.one_pass(pipeline, source, args.events)  # the first pass is slow, whichever side has it
    with consumers.collector(received) as endpoint:
        for pair in range(args.repeat):
            for on in (False, True) if pair % 2 else (True, False):  # drift favours neither side
                folder = lab.stage(pipeline, source)
                runs[on].append(run_on(lab, folder, endpoint, received) if on else run_off(lab, folder))
                written = sum(path.stat().st_size for path in (folder / "out").glob("part-*"))
                output = output or written
                expect("bytes written", written, output, folder)
                shutil.rmtree(folder)
    print(f"{args.workload}, {args.events:,} events, {args.batch_files} files in a batch, {args.repeat} pairs")
    print("requests in a run: " + ", ".join(f"{received[path] / args.repeat:.1f} {path}" for path in SIGNALS))
    judge(lab, "wall time", *([usage.seconds for usage in side] for side in runs.values()))
    judge(lab, "CPU time", *([usage.cpu_seconds for usage in side] for side in runs.values()))


def run_off(lab: Lab, folder: Path) -> Usage:
    return lab.finish(folder, OFF, {"OTEL_SDK_DISABLED": "true"})


def run_on(lab: Lab, folder: Path, endpoint: str, received: Counter[str]) -> Usage:
    before = received.copy()
    with consumers.scraper(folder / LOG, received):
        variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint, "OTEL_METRIC_EXPORT_INTERVAL": "1000"}
        usage = lab.finish(folder, ON, variables)
    if silent := [path for path in SIGNALS if received[path] == before[path]]:
        raise RunFailed(f"no telemetry through {', '.join(silent)}, see {folder / LOG}")
    return usage


def judge(lab: Lab, clock: str, off: list[float], on: list[float]) -> None:
    """Decides only if the target lies over two standard errors from the pairs' mean cost."""
    for name, times in (("off", off), ("on", on)):
        print(f"{clock}, {name:>3}: median {median(times):.3f} s, from {min(times):.3f} to {max(times):.3f}")
    costs = [after / before - 1 for before, after in zip(off, on, strict=True)]
    cost, margin = mean(costs), 2 * stdev(costs) / math.sqrt(len(costs))
    lab.verdict(
        f"telemetry costs {cost:+.2%} ± {margin:.2%} of {clock}; the median pair {median(costs):+.2%}",
        f"under {MOST_COST:.0%}",
        cost < MOST_COST if abs(cost - MOST_COST) > margin else None,
    )
