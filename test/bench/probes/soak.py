"""Whether anything grows in a long run of a stateful file-to-file query, with retention and all telemetry on."""

from __future__ import annotations

import argparse
import json
import os
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from probes import consumers, telemetry
from probes.lab import LOG, Lab, at_least, expect, publish
from process import RunFailed

BLOCK = 97  # batches between samples: a prime, so that samples fall all over the cycles of compaction
BACKLOG = 200  # files kept waiting, so that the query never idles
KEYS = 4  # rows in a file, each a group that no other file has
DELAY = 30  # the watermark's, in seconds; each file is one second of event time
WARM_UP = 0.1  # the share of the run in which buffers fill
LINES = 10


@dataclass(frozen=True)
class Gauge:
    """A figure, and how far its late median may lie above its early one."""

    name: str
    share: float
    slack: float = 0


GAUGES = (
    Gauge("RSS MiB", 0.1),
    Gauge("heap goal MiB", 0.1),
    Gauge("goroutines", 0, 3),
    Gauge("descriptors", 0, 3),
    Gauge("series", 0, 3),
    Gauge("state rows", 0),
    Gauge("checkpoint files", 0.1),
    Gauge("checkpoint KiB", 0.1),
    # Retention is a time, so the log holds more when batches are quicker. Without retention it grows over threefold.
    Gauge("sink log KiB", 1),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--batches", type=at_least(3000), default=100_000, help="batches to run")
    add("--unbounded", action="store_true", help="leave out cleanSource and retention, to see the probe fail")


def pipeline(unbounded: bool) -> dict[str, object]:
    options = {"path": "in", "maxFilesPerTrigger": 1, "cleanSource": "off" if unbounded else "delete"}
    watermark = {"column": "ts", "delay": f"{DELAY} seconds"}
    query = {
        "name": "soak",
        "sql": "SELECT key, count(*) AS n FROM events GROUP BY window(ts, '1 second'), key",
        "checkpointLocation": "checkpoint",
        "sink": {"format": "json", "options": {"path": "out"} | ({} if unbounded else {"retention": "200ms"})},
    }
    source = {"format": "json", "schema": "key BIGINT, ts TIMESTAMP", "options": options, "watermark": watermark}
    return {"sources": {"events": source}, "queries": [query]}


def run(lab: Lab, args: argparse.Namespace) -> None:
    folder = lab.stage(pipeline(args.unbounded))
    first, fed, output = time.time() - args.batches - 2 * BACKLOG, 0, Output(folder)
    received: Counter[str] = Counter()
    samples: dict[int, dict[str, float]] = {}
    with consumers.collector(received) as endpoint:
        variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint, "OTEL_METRIC_EXPORT_INTERVAL": "1000"}
        with lab.start(folder, telemetry.ON, variables) as live:
            for done in range(BLOCK, args.batches + BLOCK, BLOCK):
                for number in range(fed, done + BACKLOG):
                    rows = (f'{{"key":{number * KEYS + key},"ts":{number + 1}}}\n' for key in range(KEYS))
                    publish(folder / "in" / f"{number:08}.json", "".join(rows), first + number)
                fed = done + BACKLOG
                live.await_batches(done)
                samples[done] = sample(folder)
                output.consume()
                if len(samples) % max(1, args.batches // BLOCK // LINES) == 0:
                    print(f"batch {done:>7,}: " + ", ".join(f"{value:,.0f} {name}" for name, value in samples[done].items()), flush=True)
    output.consume()
    if output.rows < (args.batches - DELAY - 3) * KEYS:
        raise RunFailed(f"only {output.rows:,} rows were written, see {folder}")
    if silent := [path for path in ("/v1/traces", "/v1/metrics") if not received[path]]:
        raise RunFailed(f"no telemetry through {', '.join(silent)}, see {folder / LOG}")
    print(f"{output.rows:,} rows written, each once")
    judge(lab, [figures for done, figures in samples.items() if done > WARM_UP * args.batches])


def judge(lab: Lab, samples: list[dict[str, float]]) -> None:
    third = len(samples) // 3
    for gauge in GAUGES:
        early, late = (median(figures[gauge.name] for figures in part) for part in (samples[:third], samples[-third:]))
        most = early * (1 + gauge.share) + gauge.slack
        lab.verdict(f"{gauge.name}: {early:,.1f} in the first third, {late:,.1f} in the last", f"at most {most:,.1f}", late <= most)


@dataclass
class Output:
    """Reads and removes the sink's files, as a consumer would, and checks that every key comes once."""

    folder: Path
    rows: int = 0

    def __post_init__(self) -> None:
        self._keys: set[int] = set()

    def consume(self) -> None:
        for path in (self.folder / "out").glob("part-*"):
            for row in map(json.loads, path.read_text().splitlines()):
                expect("a group's count", row["n"], 1, self.folder)
                self._keys.add(row["key"])
                self.rows += 1
            path.unlink()
        expect("distinct keys", len(self._keys), self.rows, self.folder)


def sample(folder: Path) -> dict[str, float]:
    series = scrape(folder)
    checkpoint = sizes(folder / "checkpoint")

    def value(name: str) -> float:
        return next(figure for key, figure in series.items() if key.partition("{")[0] == name)

    return {
        "RSS MiB": value("process_resident_memory_bytes") / 2**20,
        "heap goal MiB": value("go_memstats_next_gc_bytes") / 2**20,
        "goroutines": value("go_goroutines"),
        "descriptors": value("process_open_fds"),
        "series": len(series),
        "state rows": value("sparkline_state_rows"),
        "checkpoint files": len(checkpoint),
        "checkpoint KiB": sum(checkpoint) / 1024,
        "sink log KiB": sum(sizes(folder / "out" / "_spark_metadata")) / 1024,
    }


def scrape(folder: Path) -> dict[str, float]:
    port = consumers.port_in(folder / LOG)
    if port is None:
        raise RunFailed(f"the runner gave no port, see {folder / LOG}")
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("GET", "/metrics")
        lines = connection.getresponse().read().decode().splitlines()
    return {name: float(figure) for name, _, figure in (line.rpartition(" ") for line in lines if not line.startswith("#"))}


def sizes(folder: Path) -> list[int]:
    found = []
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # the query prunes meanwhile
                found.append(Path(parent, name).stat().st_size)
    return found
