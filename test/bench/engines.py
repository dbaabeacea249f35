"""Runs one workload on one engine and gathers what was measured."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import process
import progress
from catalog import HERE, WORKLOADS, Workload
from peer import PROGRESS_LOG, REPORT, Job

# Each peer's script, and the variable that names its interpreter.
PEERS = {
    "spark": ("peer_spark.py", "SPARK_PYTHON"),
    "spark-rocksdb": ("peer_spark.py", "SPARK_PYTHON"),
    "flink": ("peer_flink.py", "FLINK_PYTHON"),
    "duckdb": ("peer_duckdb.py", "DUCKDB_PYTHON"),
}
ENGINES = [*PEERS, "runner"]

# Warms a JVM for all of Nexmark, since it decodes, joins, aggregates and writes.
SHARED_WARM_UP = "q9"


@dataclass(frozen=True)
class Settings:
    runner: Path | None
    repeat: int
    heap: str
    timeout: float  # seconds for each pass


@dataclass(frozen=True)
class Pass:
    seconds: float
    cpu_seconds: float
    digest: str
    trigger_ms: list[float]


@dataclass
class Result:
    workload: str
    engine: str
    events: int
    version: str | None = None
    passes: list[Pass] = field(default_factory=list)
    peak_rss: int = 0  # 0 if the process ran other workloads too
    cold_start_seconds: float | None = None
    verdict: str = "unchecked"  # then reference, ok, MISMATCH or FAILED
    detail: str = ""


def applies(engine: str, workload: Workload) -> bool:
    if engine == "spark-rocksdb":
        return workload.stateful
    if engine in ("flink", "duckdb"):
        return (workload.folder / f"{engine}.sql").exists()
    return True


def measure(result: Result, workload: Workload, source: Path, scratch: Path, settings: Settings) -> None:
    """Fills in `result`. Every pass gets a fresh folder, so a fresh checkpoint and sink."""
    folders = [_stage(workload, source, scratch / f"pass-{n}") for n in range(1, settings.repeat + 1)]
    if result.engine == "runner":
        _measure_runner(result, workload, folders, settings)
    else:
        _measure_peer(result, workload, [_stage(workload, source, scratch / "warm-up"), *folders], settings)


def measure_together(results: list[Result], source: Path, scratch: Path, settings: Settings) -> None:
    """Fills in one peer's results for workloads with one input, from one process and one warm-up pass.

    A workload that fails is marked so, and the others go on.
    """
    names = [result.workload for result in results]
    warm_up = WORKLOADS[SHARED_WARM_UP if SHARED_WARM_UP in names else names[0]]
    passes = [
        (result, _stage(WORKLOADS[result.workload], source, scratch / f"{result.workload}-pass-{n}"))
        for result in results
        for n in range(1, settings.repeat + 1)
    ]
    folders = [_stage(warm_up, source, scratch / "warm-up"), *(folder for _, folder in passes)]
    job = Job(results[0].engine, warm_up.name, settings.heap, list(map(str, folders)), keep_going=True)
    _run_peer(job, scratch, settings)
    report = json.loads((scratch / REPORT).read_text())
    for (result, folder), timing in zip(passes, report["passes"][1:], strict=True):
        result.version = report["version"]
        if timing:
            result.passes.append(_finish(WORKLOADS[result.workload], folder, **timing))
        else:
            result.verdict, result.detail = "FAILED", f"see {scratch / 'engine.log'}"


def _measure_runner(result: Result, workload: Workload, folders: list[Path], settings: Settings) -> None:
    flags = ["--trigger", "available-now", "--progress-log", PROGRESS_LOG, "--listen", "off"]
    for folder in folders:
        os.sync()
        command = [str(settings.runner), "run", "pipeline.yaml", *flags]
        usage = process.run(command, folder, folder / "engine.log", settings.timeout)
        result.passes.append(_finish(workload, folder, usage.seconds, usage.cpu_seconds))
        result.peak_rss = max(result.peak_rss, usage.peak_rss)
        if folder == folders[0]:
            result.cold_start_seconds = _cold_start(folder, usage)


def _measure_peer(result: Result, workload: Workload, folders: list[Path], settings: Settings) -> None:
    """The first folder is the warm-up's, and gives only the cold start."""
    scratch = folders[0].parent
    job = Job(result.engine, workload.name, settings.heap, list(map(str, folders)))
    usage = _run_peer(job, scratch, settings)
    report = json.loads((scratch / REPORT).read_text())
    result.version = report["version"]
    result.peak_rss = usage.peak_rss
    result.cold_start_seconds = _cold_start(folders[0], usage)
    for folder, timing in zip(folders[1:], report["passes"][1:], strict=True):
        result.passes.append(_finish(workload, folder, **timing))


def _run_peer(job: Job, scratch: Path, settings: Settings) -> process.Usage:
    script, variable = PEERS[job.engine]
    command = [os.environ[variable], "-B", str(HERE / script), job.to_argument()]
    return process.run(command, scratch, scratch / "engine.log", settings.timeout * len(job.folders))


def _stage(workload: Workload, source: Path, folder: Path) -> Path:
    folder.mkdir()
    shutil.copyfile(workload.folder / "pipeline.yaml", folder / "pipeline.yaml")
    (folder / "in").symlink_to(source)
    return folder


def _finish(workload: Workload, folder: Path, seconds: float, cpu_seconds: float) -> Pass:
    batches = progress.read(folder)
    digest = progress.digest(batches) if workload.sink == "noop" else _sink_digest(workload, folder / "out")
    return Pass(seconds, cpu_seconds, digest, [batch.trigger_ms for batch in batches])


def _sink_digest(workload: Workload, sink: Path) -> str:
    command = [os.environ["DUCKDB_PYTHON"], "-B", str(HERE / "digest.py"), workload.name, str(sink)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise process.RunFailed(f"cannot read the output in {sink}")
    return done.stdout.strip()


def _cold_start(folder: Path, usage: process.Usage) -> float | None:
    batches = progress.read(folder)
    return batches[0].committed_at - usage.launched if batches else None
