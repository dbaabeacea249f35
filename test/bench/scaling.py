#!/usr/bin/env python3
"""Measures how the runner's cost grows with cores, input, state, age, idle queries and telemetry, and that it stays flat."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import dataset
from peer import CORES
from probes import age, cores, growth, idle, soak, state, telemetry
from probes.lab import Lab
from process import RunFailed

PROBES = {"cores": cores, "growth": growth, "state": state, "age": age, "soak": soak, "idle": idle, "telemetry": telemetry}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="probe", required=True)
    for name, probe in PROBES.items():
        command = commands.add_parser(
            name,
            help=probe.__doc__,
            description=probe.__doc__,
            formatter_class=argparse.ArgumentDefaultsHelpFormatter,
        )
        add = command.add_argument
        add("--runner", type=Path, required=True, metavar="BINARY", help="the runner to measure")
        add("--data", type=Path, default=dataset.DEFAULT_FOLDER, metavar="DIR", help="keeps the inputs")
        add("--timeout", type=float, default=900, help="seconds allowed for a run")
        probe.add_arguments(command)
    args = parser.parse_args()
    if not shutil.which(args.runner.resolve()):
        parser.error("--runner must name an executable file")
    return args


def main() -> int:
    args = parse_arguments()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])  # the runner inherits this
    data = args.data.resolve()
    data.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f"run-{args.probe}-", dir=data))
    lab = Lab(args.runner.resolve(), data, scratch, args.timeout)
    try:
        PROBES[args.probe].run(lab, args)
    except RunFailed as failure:
        print(f"FAILED: {failure}", file=sys.stderr)
        return 2
    shutil.rmtree(scratch)
    return 0 if lab.all_met else 1


if __name__ == "__main__":
    sys.exit(main())
