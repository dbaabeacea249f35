"""What the probes share: folders, runs of the runner, and verdicts."""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import dataset
import process
import progress
from catalog import WORKLOADS
from peer import PROGRESS_LOG
from process import RunFailed, Usage

LOG = "engine.log"
SEED = 1
PLAIN_FLAGS = ("--progress-log", PROGRESS_LOG, "--listen", "off")


@dataclass
class Lab:
    runner: Path
    data: Path
    scratch: Path
    timeout: float
    all_met: bool = True

    def input(self, workload: str, events: int, files: int = dataset.FILES, minutes: int = dataset.MINUTES) -> Path:
        """Returns a generated input, which is in the page cache."""
        source = dataset.ensure(self.data, WORKLOADS[workload], events, SEED, files, minutes)
        dataset.preload(source)
        return source

    def stage(self, pipeline: str | Mapping[str, object], source: Path | None = None) -> Path:
        """Returns a fresh folder with the pipeline, and with `in` linked to `source` or else empty."""
        folder = Path(tempfile.mkdtemp(prefix="pass-", dir=self.scratch))
        (folder / "pipeline.yaml").write_text(pipeline if isinstance(pipeline, str) else json.dumps(pipeline))
        if source:
            (folder / "in").symlink_to(source)
        else:
            (folder / "in").mkdir()
        return folder

    def finish(self, folder: Path, flags: tuple[str, ...] = PLAIN_FLAGS, variables: Mapping[str, str] | None = None) -> Usage:
        """Runs a staged pipeline over all its input."""
        os.sync()
        command = [str(self.runner), "run", "pipeline.yaml", "--trigger", "available-now", *flags]
        return process.run(command, folder, folder / LOG, self.timeout, _environment(variables))

    def one_pass(self, pipeline: str, source: Path, events: int) -> Usage:
        """Runs a pipeline in a fresh folder, and checks that it read every event."""
        folder = self.stage(pipeline, source)
        usage = self.finish(folder)
        expect("input rows", sum(batch.input_rows for batch in progress.read(folder)), events, folder)
        shutil.rmtree(folder)
        return usage

    @contextmanager
    def start(self, folder: Path, flags: tuple[str, ...] = PLAIN_FLAGS, variables: Mapping[str, str] | None = None) -> Iterator[LiveRun]:
        """Runs a staged pipeline with its own triggers until the block ends. It must then stop cleanly."""
        os.sync()
        (folder / PROGRESS_LOG).touch()
        with (folder / LOG).open("wb") as log:
            command = [str(self.runner), "run", "pipeline.yaml", *flags]
            child = subprocess.Popen(command, cwd=folder, env=_environment(variables), stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            yield LiveRun(child, folder, time.monotonic() + self.timeout)
            child.terminate()
            expect("exit status", child.wait(self.timeout), 0, folder)
        except subprocess.TimeoutExpired as error:
            raise RunFailed(f"the runner did not stop, see {folder / LOG}") from error
        finally:
            child.kill()
            child.wait()

    def verdict(self, figure: str, target: str, met: bool | None) -> None:
        """Prints a figure against its target. `met` is None if the noise hides the answer."""
        self.all_met &= bool(met)
        word = {True: "met", False: "MISSED", None: "UNDECIDED"}[met]
        print(f"{word}: {figure} (target: {target})", flush=True)


@dataclass
class LiveRun:
    child: subprocess.Popen[bytes]
    folder: Path
    deadline: float
    _batches: int = 0
    _bytes_read: int = 0

    def await_batches(self, count: int) -> None:
        """Waits until the progress log has that many lines."""
        with (self.folder / PROGRESS_LOG).open("rb") as log:
            log.seek(self._bytes_read)
            while True:
                self._batches += log.read().count(b"\n")
                self._bytes_read = log.tell()
                if self._batches >= count:
                    return
                if self.child.poll() is not None:
                    raise RunFailed(f"exit status {self.child.returncode}, see {self.folder / LOG}")
                if time.monotonic() > self.deadline:
                    raise RunFailed(f"only {self._batches} of {count} batches in time, see {self.folder / LOG}")
                time.sleep(0.02)


def pipeline_of(workload: str) -> str:
    return (WORKLOADS[workload].folder / "pipeline.yaml").read_text()


def with_batch_files(pipeline: str, files: int) -> str:
    return re.sub(r"maxFilesPerTrigger: \d+", f"maxFilesPerTrigger: {files}", pipeline)


def publish(path: Path, text: str, modified: float | None = None) -> None:
    """Writes a file so that a source never sees half of it."""
    hidden = path.with_name(f".{path.name}")
    hidden.write_text(text)
    if modified is not None:
        os.utime(hidden, (modified, modified))
    hidden.rename(path)


def spacing_ms(batches: list[progress.Batch]) -> float:
    """Returns the mean time from one batch's start to the next, which is finer than any one batch's time."""
    return 1000 * (batches[-1].started_at - batches[0].started_at) / (len(batches) - 1)


def expect(what: str, got: int, wanted: int, folder: Path) -> None:
    if got != wanted:
        raise RunFailed(f"{what}: {got:,}, expected {wanted:,}, see {folder}")


def at_least(least: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return integer


def _environment(variables: Mapping[str, str] | None) -> dict[str, str]:
    """Leaves out the caller's exporters and worker count, which would change what is measured."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("OTEL_", "GOMAXPROCS"))}
    return kept | dict(variables or {})
