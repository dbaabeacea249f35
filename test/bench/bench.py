#!/usr/bin/env python3
"""Runs the same workloads on the runner and its peers, checks their output and compares their speed."""

from __future__ import annotations

import argparse
import json
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path

import dataset
import engines
import report
from catalog import GROUPS, TRIGGER_DIGEST, WORKLOADS, Workload
from engines import ENGINES, PEERS, Result, Settings
from peer import CORES
from process import RunFailed

# The first of these that ran says what the right output is.
REFERENCES = ("spark", "spark-rocksdb", "duckdb")

CORE_EVENTS = 8_000_000
NEXMARK_EVENTS = 2_000_000


def some_of(known: Iterable[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(known):
            raise argparse.ArgumentTypeError(f"{', '.join(sorted(unknown))} is not one of {', '.join(known)}")
        return [name for name in known if name in text.split(",")]

    return parse


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    names = [*GROUPS, *WORKLOADS]
    add("--runner", type=Path, metavar="BINARY", help="the runner to measure")
    add("--engines", type=some_of(ENGINES), help=f"some of {','.join(ENGINES)} (default: all)")
    add("--workloads", type=some_of(names), help=f"some of {', '.join(names)} (default: core)")
    add("--events", type=int, help=f"events to generate (default: {CORE_EVENTS}; Nexmark: {NEXMARK_EVENTS})")
    add("--repeat", type=int, default=3, help="measured passes (default: %(default)s)")
    add("--seed", type=int, default=1, help="the generator's seed (default: %(default)s)")
    add("--heap", default="6g", help="the heap limit of Spark and Flink (default: %(default)s)")
    add("--timeout", type=float, default=900, help="seconds allowed for a pass (default: %(default)s)")
    add("--data", type=Path, metavar="DIR", help="keeps inputs and scratch files (default: a temporary path)")
    add("--json", type=Path, metavar="OUT", help="also write every measurement here")
    args = parser.parse_args()

    args.data = (args.data or dataset.DEFAULT_FOLDER).resolve()
    chosen = {name for word in args.workloads or ["core"] for name in GROUPS.get(word, [word])}
    args.workloads = [workload for name, workload in WORKLOADS.items() if name in chosen]
    args.engines = args.engines or (ENGINES if args.runner else list(PEERS))
    if not set(args.engines) & set(REFERENCES):
        args.engines = ["duckdb", *args.engines]
    if (args.events is not None and args.events < 10_000) or args.repeat < 1:
        parser.error("--events must be at least 10000 and --repeat at least 1")
    if "runner" in args.engines and not (args.runner and shutil.which(args.runner.resolve())):
        parser.error("--runner must name an executable file")
    used = {name for name in args.engines for workload in args.workloads if engines.applies(name, workload)}
    for variable in {"DUCKDB_PYTHON", *(PEERS[name][1] for name in used if name in PEERS)}:
        if not (found := shutil.which(os.environ.get(variable, ""))):
            parser.error(f"set {variable} to that peer's Python interpreter")
        os.environ[variable] = os.path.abspath(found)
    return args


def judge(result: Result, expected: str | None) -> None:
    """Sets the verdict. Without an expected digest, the passes must at least agree with each other."""
    digests = sorted({one.digest for one in result.passes})
    result.detail = " / ".join(digests)
    if digests != [expected or digests[0]]:
        result.verdict = "MISMATCH"
        result.detail += f", expected {expected}" if expected else ""
    elif expected:
        result.verdict = "ok"
    elif result.engine in REFERENCES:
        result.verdict = "reference"


def settings_of(args: argparse.Namespace) -> Settings:
    return Settings(args.runner and args.runner.resolve(), args.repeat, args.heap, args.timeout)


def input_of(workload: Workload, args: argparse.Namespace) -> tuple[Path, int]:
    """Returns the input folder, and how many of its events the workload reads."""
    events = args.events or (NEXMARK_EVENTS if workload.is_nexmark else CORE_EVENTS)
    return dataset.ensure(args.data, workload, events, args.seed), workload.events_read(events)


def run_nexmark_on_spark(engine: str, args: argparse.Namespace) -> list[Result]:
    """Runs all the chosen Nexmark queries in one JVM. The results are yet to be judged."""
    chosen = [one for one in args.workloads if one.is_nexmark and engines.applies(engine, one)]
    if not chosen:
        return []
    print(f"running {len(chosen)} Nexmark queries on {engine}", file=sys.stderr)
    results = [Result(workload.name, engine, input_of(workload, args)[1]) for workload in chosen]
    source, _ = input_of(chosen[0], args)
    scratch = Path(tempfile.mkdtemp(prefix=f"run-nexmark-{engine}-", dir=args.data))
    dataset.preload(source)
    try:
        engines.measure_together(results, source, scratch, settings_of(args))
    except RunFailed as failure:
        for result in results:
            result.verdict, result.detail = "FAILED", str(failure)
    if all(result.verdict != "FAILED" for result in results):
        shutil.rmtree(scratch)
    return results


def run_workload(workload: Workload, args: argparse.Namespace, measured: list[Result]) -> list[Result]:
    """Runs the workload on each engine that has no result in `measured`, and judges them all."""
    source, events = input_of(workload, args)
    expected = TRIGGER_DIGEST if workload.measures_triggers else None
    ready = {result.engine: result for result in measured if result.workload == workload.name}
    names = [name for name in args.engines if engines.applies(name, workload)]
    if workload.is_nexmark and not set(names) & set(REFERENCES):
        names.insert(0, "duckdb")
    results = [ready.get(name) or Result(workload.name, name, events) for name in names]
    for result in sorted(results, key=lambda result: result.engine not in REFERENCES):
        if result.engine not in ready:
            run_engine(result, workload, source, expected, args)
        elif result.verdict != "FAILED":
            judge(result, expected)
        if result.verdict == "reference":
            expected = result.detail
    return results


def run_engine(result: Result, workload: Workload, source: Path, expected: str | None, args: argparse.Namespace) -> None:
    print(f"running {workload.name} on {result.engine}", file=sys.stderr)
    scratch = Path(tempfile.mkdtemp(prefix=f"run-{workload.name}-{result.engine}-", dir=args.data))
    dataset.preload(source)
    try:
        engines.measure(result, workload, source, scratch, settings_of(args))
        judge(result, expected)
    except RunFailed as failure:
        result.verdict, result.detail = "FAILED", str(failure)
    if result.verdict == "MISMATCH":
        result.detail += f", see {scratch}"
    elif result.verdict != "FAILED":
        shutil.rmtree(scratch)


def main() -> int:
    args = parse_arguments()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])  # every engine inherits this
    args.data.mkdir(parents=True, exist_ok=True)
    setup = {"platform": platform.platform(), "cores": len(os.sched_getaffinity(0))}
    setup |= {"seed": args.seed, "heap": args.heap}
    records = []
    sparks = [engine for engine in args.engines if engine.startswith("spark")]
    measured = [result for engine in sparks for result in run_nexmark_on_spark(engine, args)]
    for workload in args.workloads:
        if results := run_workload(workload, args, measured):
            print(report.table(workload, results), flush=True)
        records += [asdict(result) | {"figures": report.figures(result, results)} for result in results]
        if args.json:
            args.json.write_text(json.dumps({"setup": setup, "results": records}, indent=1) + "\n")
    return 0 if all(record["figures"] for record in records) else 1


if __name__ == "__main__":
    sys.exit(main())
