#!/usr/bin/env python3
"""Builds more state than fits under a memory cap, restarts from its checkpoint, and checks the result.

The store in memory runs first, and must stop with its own error. Pebble takes over that checkpoint and finishes the
input. A third process loads the whole state, looks up old and new keys, and then outputs or evicts every key.
"""

from __future__ import annotations

import argparse
import json
import shutil
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import dataset
import memory_cap
import process
import progress
from probes.lab import PLAIN_FLAGS, at_least, expect, publish
from process import RunFailed

STORE_KEY = "spark.sql.streaming.stateStore.providerClass"
SAMPLE = 10_000  # the old keys, and the new ones, after the restart
MIB = 2**20


@dataclass
class Trial:
    args: argparse.Namespace
    folder: Path
    cap: list[str]
    files: int = 0

    def add_file(self, keys: range, second: int = 1) -> None:
        self.files += 1
        rest = f",{second}\n"
        publish(self.folder / "in" / f"{self.files:05}.csv", rest.join(map(str, keys)) + rest, time.time() - 10**5 + self.files)

    def pipeline(self, store: str, mode: str) -> dict[str, object]:
        source = {"format": "csv", "schema": "id BIGINT, second BIGINT", "options": {"path": "in", "maxFilesPerTrigger": 1}}
        conf: dict[str, object] = {STORE_KEY: store, "spark.local.dir": str(self.folder / "local")}
        if not self.cap:  # the runner cannot see a cap that no cgroup holds
            conf["spark.sparkline.stateStore.maxMemoryMB"] = self.args.cap // 2
            conf["spark.sql.streaming.stateStore.rocksdb.maxMemoryUsageMB"] = self.args.cap // 4
        views: list[object] = []
        if self.args.query == "count":
            query = {"sql": "SELECT id FROM ids GROUP BY id HAVING count(*) = 2", "outputMode": mode}
        else:
            timed = {"name": "firsts", "sql": "SELECT id, timestamp_seconds(second) AS ts FROM ids"}
            views = [timed | {"watermark": {"column": "ts", "delay": "1 second"}, "dropDuplicates": ["id", "ts"]}]
            query = {"sql": "SELECT id FROM firsts"}
        sink = {"format": "noop"} if mode == "update" else {"format": "console", "options": {"style": "json"}}
        return {"conf": conf, "sources": {"ids": source}, "views": views, "queries": [query | {"checkpointLocation": "checkpoint", "sink": sink}]}

    def run(self, name: str, store: str, mode: str) -> None:
        (self.folder / "pipeline.yaml").write_text(json.dumps(self.pipeline(store, mode)))
        command = [*self.cap, str(self.args.runner.resolve()), "run", "pipeline.yaml", "--trigger", "available-now", *PLAIN_FLAGS]
        usage = process.run(command, self.folder, self.folder / f"{name}.log", self.args.timeout)
        most = max(batch.state_rows for batch in progress.read(self.folder))
        print(f"{name}: {most:,} keys, peak RSS {usage.peak_rss / MIB:.0f} MiB, {usage.seconds:.0f} s, {usage.cpu_seconds:.0f} s of CPU", flush=True)
        if usage.peak_rss > self.args.cap * MIB:
            raise RunFailed(f"the peak is over the cap, see {self.folder}")

    def outgrow_memory(self) -> None:
        log = self.folder / "memory.log"
        try:
            self.run("memory", "memory", "update")
        except RunFailed as failure:
            if not str(failure).startswith("exit status 1,") or STORE_KEY not in log.read_text():
                raise
            kept = max((batch.state_rows for batch in progress.read(self.folder)), default=0)
            print(f"memory: stopped by its budget, with {kept:,} keys committed", flush=True)
        else:
            raise RunFailed("the state fits in memory: raise --keys or lower --cap")

    def restart(self) -> None:
        keys = self.args.keys
        old, new = range(0, keys, keys // SAMPLE), range(keys, keys + SAMPLE)
        self.add_file(old)
        self.add_file(new)
        if self.args.query == "dedup":
            self.add_file(range(-1, 0), second=1000)
        self.run("restart", "pebble", "complete")
        lines = (self.folder / "restart.log").read_text().splitlines()
        given = sorted(json.loads(line)["row"]["id"] for line in lines if line.startswith('{"query"'))
        wanted, left = (sorted([*old, *old]), keys + SAMPLE) if self.args.query == "count" else ([-1, *new], 1)
        if given != wanted:
            raise RunFailed(f"the output after the restart is wrong, see {self.folder}")
        expect("keys at the end", progress.read(self.folder)[-1].state_rows, left, self.folder)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("--runner", type=Path, required=True, metavar="BINARY", help="the runner to measure")
    add("--keys", type=at_least(SAMPLE), default=50_000_000, help="keys in the state")
    add("--batch", type=at_least(1), default=500_000, help="new keys in a batch")
    add("--cap", type=at_least(64), default=953, help="the cap in MiB; the default is 1 GB")
    add("--query", choices=["count", "dedup"], default="count", help="count ends with complete output, and dedup with eviction")
    add("--data", type=Path, default=dataset.DEFAULT_FOLDER, metavar="DIR", help="holds the files; it must be on a disk")
    add("--timeout", type=float, default=3600, help="seconds allowed for a run")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    args.data.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="large-state-", dir=args.data.resolve()))
    (folder / "in").mkdir()
    with memory_cap.capped(args.cap * MIB) as cap:
        print(f"cap: {args.cap} MiB, " + ("by a cgroup" if cap else "checked against peak RSS, since no cgroup can be made"), flush=True)
        trial = Trial(args, folder, cap)
        for first in range(0, args.keys, args.batch):
            trial.add_file(range(first, min(first + args.batch, args.keys)))
        try:
            trial.outgrow_memory()
            trial.run("pebble", "pebble", "update")
            expect("keys", progress.read(folder)[-1].state_rows, args.keys, folder)
            trial.restart()
        except RunFailed as failure:
            print(f"FAILED: {failure}", file=sys.stderr)
            return 1
    size = sum(path.stat().st_size for path in (folder / "checkpoint").rglob("*"))
    print(f"met: the results are right; the checkpoint has {size / MIB:,.0f} MiB")
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
