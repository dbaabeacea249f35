"""Generates a workload's input once and keeps it for later runs."""

from __future__ import annotations

import hashlib
import shutil
import subprocess
import tempfile
from pathlib import Path

from catalog import HERE, Workload

DEFAULT_FOLDER = Path(tempfile.gettempdir(), "sparkline-bench")
FILES = 16
MINUTES = 16


def ensure(data: Path, workload: Workload, events: int, seed: int, files: int = FILES, minutes: int = MINUTES) -> Path:
    """Returns the input folder. Its name changes with the size, the seed and the generator."""
    generator = b"".join(path.read_bytes() for path in sorted((HERE / "gen").glob("*.go")))
    version = hashlib.sha256(generator).hexdigest()[:8]
    folder = data / f"{workload.input}-{events}-{files}-{minutes}-{seed}-{version}"
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        flags = [f"-workload={workload.input}", f"-events={events}", f"-seed={seed}", f"-out={partial}"]
        flags += [f"-files={files}", f"-minutes={minutes}"]
        subprocess.run(["go", "run", "./gen", *flags], cwd=HERE, check=True)
        partial.rename(folder)
    return folder


def preload(folder: Path) -> None:
    """Reads the input, so that every engine finds it in the page cache."""
    for path in folder.rglob("part-*"):
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass
