"""Measures the time and memory of a process tree, through Linux's /proc."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

SAMPLE_SECONDS = 0.2


class RunFailed(Exception):
    """An engine gave no result."""


@dataclass(frozen=True)
class Usage:
    launched: float  # seconds since the epoch
    seconds: float
    cpu_seconds: float
    peak_rss: int  # bytes


def run(command: list[str], cwd: Path, log: Path, timeout: float, env: dict[str, str] | None = None) -> Usage:
    """Runs a command to its end in a process group of its own, with all output going to `log`."""
    with log.open("wb") as output:
        launched, start = time.time(), time.perf_counter()
        child = subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    watcher = _Watcher(child.pid, timeout)
    watcher.start()
    try:
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
    finally:
        watcher.done.set()
        watcher.join()
        _kill_group(child.pid)  # a JVM can outlive the Python that started it
    if child.returncode != 0:
        reason = f"no result in {timeout:g} s" if seconds >= timeout else f"exit status {child.returncode}"
        raise RunFailed(f"{reason}, see {log}")
    # The kernel's own peak is exact, but starts from this driver's size: trust it only above that.
    exact = usage.ru_maxrss * 1024
    peak = max(watcher.peak_rss, exact if exact > peak_rss(os.getpid()) else 0) or exact
    return Usage(launched, seconds, usage.ru_utime + usage.ru_stime, peak)


def tree_cpu_seconds(root: int) -> float:
    """Returns the CPU time so far of a process and its descendants, those that ended included."""
    return sum(_tree(root).values()) / os.sysconf("SC_CLK_TCK")


class _Watcher(threading.Thread):
    """Samples a tree's memory and ends the tree at its deadline."""

    def __init__(self, root: int, timeout: float) -> None:
        super().__init__(daemon=True)
        self.root = root
        self.deadline = time.monotonic() + timeout
        self.done = threading.Event()
        self.peak_rss = 0

    def run(self) -> None:
        before = {self.root}
        while not self.done.wait(SAMPLE_SECONDS):
            now = set(_tree(self.root))
            # Until it calls exec, a new child reports its parent's memory: count it from its second sample.
            self.peak_rss = max(self.peak_rss, sum(map(peak_rss, now & before)))
            before = now
            if time.monotonic() > self.deadline:
                _kill_group(self.root)


def _tree(root: int) -> dict[int, int]:
    """Maps `root` and each descendant to its CPU ticks."""
    ticks: dict[int, int] = {}
    children: dict[int, list[int]] = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        if fields := _read(pid, "stat").rpartition(b")")[2].split():
            children.setdefault(int(fields[1]), []).append(pid)
            ticks[pid] = sum(map(int, fields[11:15]))  # utime, stime, cutime, cstime
    members = [root]
    for pid in members:
        members.extend(children.get(pid, []))
    return {pid: ticks.get(pid, 0) for pid in members}


def peak_rss(pid: int) -> int:
    """Returns the most memory that a process has held, in bytes, or 0 if it has ended."""
    fields = _read(pid, "status").partition(b"VmHWM:")[2].split()
    return int(fields[0]) * 1024 if fields else 0


def _read(pid: int, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return file.read()
    except OSError:  # the process has ended
        return b""


def _kill_group(leader: int) -> None:
    try:
        os.killpg(leader, signal.SIGKILL)
    except ProcessLookupError:
        pass
