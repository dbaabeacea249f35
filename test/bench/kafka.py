#!/usr/bin/env python3
"""Measures Kafka to Kafka on the runner and on Spark: throughput with the output checked, and latency under a steady load."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Protocol

import dataset
import kafka_broker
import process
from bench import some_of
from catalog import HERE
from kafka_broker import CACHE, Broker
from peer import CORES, Timing
from process import RunFailed

QUERIES = {
    "copy": "SELECT key, value FROM orders",
    "json": """
        SELECT key, to_json(named_struct('id', o.id, 'email', lower(o.email), 'country', upper(o.country),
                                         'total', o.quantity * o.cents)) AS value
        FROM (SELECT key, from_json(CAST(value AS STRING),
                'id BIGINT, sent BIGINT, email STRING, country STRING, status STRING, quantity INT, cents BIGINT') AS o
              FROM orders)
        WHERE o.status <> 'cancelled'""",
}
MODES: dict[str, dict[str, str | bool]] = {
    "micro-batch": {"processingTime": "0 seconds"},
    "continuous": {"continuous": "1 second"},
}

# Both engines get these. They are for Spark's Java clients, whose defaults are slower.
READ_TUNING = {"kafka.max.poll.records": "10000", "kafka.receive.buffer.bytes": "-1"}
BULK_TUNING = {"kafka.batch.size": "262144", "kafka.linger.ms": "20", "kafka.send.buffer.bytes": "-1"}
PROMPT_TUNING = {"kafka.linger.ms": "0"}


@dataclass(frozen=True)
class Throughput:
    query: str
    engine: str
    rows_per_second: float
    cpu_seconds: float
    digests: list[str]


@dataclass(frozen=True)
class Latency:
    mode: str
    engine: str
    rows: int
    p50_ms: float
    p99_ms: float
    max_ms: float


class Engine(Protocol):
    warm_up_passes: int

    def run(self, pipeline: Path) -> Timing:
        """Runs a pipeline to its end."""

    def running(self, pipeline: Path) -> AbstractContextManager[None]:
        """Keeps a pipeline running."""


class Runner:
    """A process for each pass, whose start counts."""

    warm_up_passes = 0

    def __init__(self, binary: Path, timeout: float) -> None:
        self.command, self.timeout = [str(binary.resolve()), "run", "--listen", "off"], timeout

    def run(self, pipeline: Path) -> Timing:
        usage = process.run([*self.command, str(pipeline)], pipeline.parent, pipeline.with_name("engine.log"), self.timeout)
        return Timing(usage.seconds, usage.cpu_seconds)

    @contextmanager
    def running(self, pipeline: Path) -> Iterator[None]:
        with pipeline.with_name("engine.log").open("wb") as log:
            with subprocess.Popen([*self.command, str(pipeline)], stdout=log, stderr=log) as child:
                try:
                    yield
                finally:
                    child.terminate()


class Spark:
    """One warm JVM, in which only the query counts."""

    warm_up_passes = 1

    def __init__(self, stack: ExitStack, scratch: Path, heap: str) -> None:
        self.log = scratch / "spark.log"
        python = os.environ.get("SPARK_PYTHON") or str(CACHE / "spark/bin/python")
        jars = ",".join(map(str, sorted((CACHE / "spark-jars").glob("*.jar"))))
        self.driver = subprocess.Popen(
            [python, "-B", str(HERE / "kafka_spark.py"), heap, jars],
            cwd=scratch,
            env=kafka_broker.java_environment() | {"SPARK_LOCAL_IP": "127.0.0.1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stack.enter_context(self.log.open("wb")),
            text=True,
            start_new_session=True,
        )
        stack.enter_context(self.driver)
        stack.callback(os.killpg, self.driver.pid, signal.SIGKILL)

    def ask(self, command: str) -> Timing:
        assert self.driver.stdin and self.driver.stdout
        print(command, file=self.driver.stdin, flush=True)
        for line in self.driver.stdout:
            if line.startswith("{"):
                return Timing(**json.loads(line))
        raise RunFailed(f"Spark ended, see {self.log}")

    def run(self, pipeline: Path) -> Timing:
        return self.ask(f"run {pipeline}")

    @contextmanager
    def running(self, pipeline: Path) -> Iterator[None]:
        self.ask(f"start {pipeline}")
        yield
        self.ask("stop")


@dataclass(frozen=True)
class Lab:
    args: argparse.Namespace
    broker: Broker
    scratch: Path

    def pipeline(self, source: str, sink: str, sql: str, trigger: dict[str, str | bool], tuning: dict[str, str]) -> Path:
        servers = {"kafka.bootstrap.servers": self.broker.address}
        reading = servers | READ_TUNING | {"subscribe": source, "startingOffsets": "earliest"}
        writing = {"format": "kafka", "options": servers | tuning | {"topic": sink}}
        query = {"sql": sql, "trigger": trigger, "checkpointLocation": "checkpoint", "sink": writing}
        file = self.scratch / sink / "pipeline.json"
        file.parent.mkdir()
        file.write_text(json.dumps({"sources": {"orders": {"format": "kafka", "options": reading}}, "queries": [query]}))
        return file

    def throughput(self, name: str, engine: Engine, query: str) -> Throughput:
        timings, digests = [], set()
        for number in range(engine.warm_up_passes + self.args.repeat):
            print(f"running {query} on {name}", file=sys.stderr)
            with self.broker.topic(f"{query}-{name}-{number}", 2 * CORES) as sink:
                os.sync()
                timing = engine.run(self.pipeline("orders", sink, QUERIES[query], {"availableNow": True}, BULK_TUNING))
                if number >= engine.warm_up_passes:
                    timings.append(timing)
                    digests.add(self.broker.digest(sink))
        seconds, cpu = statistics.median(t.seconds for t in timings), statistics.median(t.cpu_seconds for t in timings)
        return Throughput(query, name, self.args.events / seconds, cpu, sorted(digests))

    def latency(self, name: str, engine: Engine | None, mode: str) -> Latency:
        """Without an engine the load reads its own topic, which gives the cost of one pass through the broker."""
        print(f"running {mode} on {name}", file=sys.stderr)
        with ExitStack() as stack:
            # Spark's continuous mode takes a core for each partition.
            source = sink = stack.enter_context(self.broker.topic(f"{mode}-{name}-in", CORES))
            os.sync()
            if engine:
                sink = stack.enter_context(self.broker.topic(f"{mode}-{name}", CORES))
                stack.enter_context(engine.running(self.pipeline(source, sink, QUERIES["copy"], MODES[mode], PROMPT_TUNING)))
            load = [f"-rate={self.args.rate}", f"-warm-up={self.args.warm_up}s", f"-duration={self.args.seconds}s"]
            return Latency(mode, name, **json.loads(self.broker.load("latency", source, f"-output={sink}", *load)))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    engines, workloads = ["runner", "spark"], [*QUERIES, *MODES]
    add("--runner", type=Path, required=True, metavar="BINARY", help="the runner to measure")
    add("--engines", type=some_of(engines), default=engines, help=f"some of {','.join(engines)} (default: both)")
    add("--workloads", type=some_of(workloads), default=workloads, help=f"some of {','.join(workloads)} (default: all)")
    add("--events", type=int, default=4_000_000, help="records for throughput (default: %(default)s)")
    add("--repeat", type=int, default=3, help="measured passes for throughput (default: %(default)s)")
    add("--rate", type=int, default=50_000, help="records a second for latency (default: %(default)s)")
    add("--warm-up", type=float, default=10, help="seconds of load before latency counts (default: %(default)s)")
    add("--seconds", type=float, default=12, help="seconds of load for which it counts (default: %(default)s)")
    add("--heap", default="3g", help="Spark's heap limit (default: %(default)s)")
    add("--timeout", type=float, default=300, help="seconds allowed for a step (default: %(default)s)")
    add("--data", type=Path, default=dataset.DEFAULT_FOLDER, metavar="DIR", help="holds the broker's log and scratch files")
    add("--json", type=Path, metavar="OUT", help="also write every measurement here")
    args = parser.parse_args()
    if not shutil.which(args.runner.resolve()):
        parser.error("--runner must name an executable file")
    if min(args.events, args.repeat, args.seconds) < 1 or args.rate < 1000 or args.rate % 1000:
        parser.error("--events, --repeat and --seconds must be at least 1, and --rate a multiple of 1000")
    if not (CACHE / "kafka/libs").exists() or not (CACHE / "spark-jars").exists():
        parser.error("run `.ci/servers kafka spark-jars` first")
    return args


def report(throughputs: list[Throughput], latencies: list[Latency], copied: str) -> bool:
    """Prints the tables, and returns whether every output is right: a copy is its input, and the rest is Spark's."""
    sparks = {one.query: one for one in throughputs if one.engine == "spark"}
    right = True
    print(f"{'query':12} {'engine':8} {'rows/s':>11} {'CPU s':>7} {'x Spark':>8}  output")
    for one in throughputs:
        spark = sparks.get(one.query)
        expected = copied if one.query == "copy" else (spark or one).digests[0]
        if one.digests != [expected]:
            right = False
            print(f"{one.query:12} {one.engine:8} MISMATCH: {' / '.join(one.digests)}, expected {expected}")
            continue
        ratio = f"{one.rows_per_second / spark.rows_per_second:.1f}" if spark else ""
        verdict = "ok" if one.query == "copy" or spark not in (None, one) else "reference" if spark else "unchecked"
        print(f"{one.query:12} {one.engine:8} {one.rows_per_second:11,.0f} {one.cpu_seconds:7.1f} {ratio:>8}  {verdict}")
    print(f"\n{'mode':12} {'engine':8} {'p50 ms':>9} {'p99 ms':>9} {'max ms':>9}")
    for each in latencies:
        print(f"{each.mode:12} {each.engine:8} {each.p50_ms:9.1f} {each.p99_ms:9.1f} {each.max_ms:9.1f}")
    return right


def measure(lab: Lab) -> tuple[list[Throughput], list[Latency], str]:
    args, throughputs, latencies, copied = lab.args, [], [], ""
    queries, modes = ([name for name in args.workloads if name in known] for known in (QUERIES, MODES))
    if queries:
        lab.broker.load("create", "orders", f"-partitions={2 * CORES}")
        lab.broker.load("fill", "orders", f"-events={args.events}")
        copied = lab.broker.digest("orders")
    if modes:
        latencies.append(lab.latency("none", None, "broker-alone"))  # this also warms the broker
    for name in reversed(args.engines):
        with ExitStack() as stack:
            engine: Engine = Spark(stack, lab.scratch, args.heap) if name == "spark" else Runner(args.runner, args.timeout)
            throughputs += [lab.throughput(name, engine, query) for query in queries]
            latencies += [lab.latency(name, engine, mode) for mode in modes]
    return sorted(throughputs, key=lambda one: one.query), sorted(latencies, key=lambda one: one.mode), copied


def main() -> int:
    args = parse_arguments()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])  # the broker, the load and the engines inherit this
    args.data.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix="run-kafka-", dir=args.data)).resolve()
    try:
        with kafka_broker.running(scratch, args.timeout) as broker:
            throughputs, latencies, copied = measure(Lab(args, broker, scratch))
    except RunFailed as failure:
        print(f"FAILED: {failure}; the logs are in {scratch}", file=sys.stderr)
        return 1
    finally:
        shutil.rmtree(scratch / "broker", ignore_errors=True)
    shutil.rmtree(scratch)
    if args.json:
        figures = {"throughput": list(map(asdict, throughputs)), "latency": list(map(asdict, latencies))}
        args.json.write_text(json.dumps(figures, indent=1) + "\n")
    return 0 if report(throughputs, latencies, copied) else 1


if __name__ == "__main__":
    sys.exit(main())
