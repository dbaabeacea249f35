"""Caps a command's memory with a cgroup below this process's own."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path("/sys/fs/cgroup")


@contextmanager
def capped(limit: int) -> Iterator[list[str]]:
    """Gives the words that run a command under the cap, page cache included, or none if no cgroup can be made."""
    for parent, limit_file in _own_groups():
        group = parent / f"sparkline-bench-{os.getpid()}"
        try:
            group.mkdir()
        except OSError:
            continue
        try:
            if (group / limit_file).exists():
                (group / limit_file).write_text(str(limit))
                for swap_file in (group / "memory.swap.max", group / "memory.swappiness"):
                    if swap_file.exists():
                        swap_file.write_text("0")
                yield ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(group / "cgroup.procs")]
                return
        finally:
            group.rmdir()
    yield []


def _own_groups() -> Iterator[tuple[Path, str]]:
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if "memory" in controllers.split(","):
            yield ROOT / "memory" / path.lstrip("/"), "memory.limit_in_bytes"
        elif not controllers and (ROOT / "cgroup.controllers").exists():
            yield ROOT / path.lstrip("/"), "memory.max"
