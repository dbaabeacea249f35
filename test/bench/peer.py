"""What the driver and the peers' scripts share. A peer runs all its passes in one process."""

from __future__ import annotations

import json
import os
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from process import tree_cpu_seconds

CORES = 2
REPORT = "passes.json"
PROGRESS_LOG = "progress.jsonl"


@dataclass(frozen=True)
class Job:
    engine: str
    workload: str
    heap: str
    folders: list[str]  # one for each pass, holding pipeline.yaml and in/
    keep_going: bool = False  # a failed pass is reported as null, and the next one runs

    def to_argument(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_argument() -> Job:
        return Job(**json.loads(sys.argv[1]))


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float


class Stopwatch:
    """Counts wall time and this process tree's CPU time from its creation."""

    def __init__(self) -> None:
        self.cpu_start = tree_cpu_seconds(os.getpid())
        self.start = time.perf_counter()

    def read(self) -> Timing:
        return Timing(time.perf_counter() - self.start, tree_cpu_seconds(os.getpid()) - self.cpu_start)


def run_passes(job: Job, version: str, one_pass: Callable[[Path], Timing]) -> None:
    """Calls `one_pass` for each folder and writes the report."""
    report = Path(REPORT).resolve()
    passes: list[dict[str, float] | None] = []
    for folder in job.folders:
        os.sync()  # no pass pays for flushing the one before
        try:
            passes.append(asdict(one_pass(Path(folder))))
        except Exception:
            if not job.keep_going:
                raise
            print(f"the pass in {folder} failed", file=sys.stderr)
            traceback.print_exc()
            passes.append(None)
    report.write_text(json.dumps({"version": version, "passes": passes}))
