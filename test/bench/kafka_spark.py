"""Runs the pipelines of kafka.py on Spark, in one JVM. Each line of standard input is a command, and gets one line back."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql.streaming.query import StreamingQuery

from peer import Stopwatch
from peer_spark import TUNING

import spark_pipeline  # isort: skip  # peer_spark puts it on the path


def start(spark: SparkSession, file: Path) -> tuple[StreamingQuery, Stopwatch]:
    pipeline = json.loads(file.read_text())
    (frame,) = spark_pipeline.load(spark, pipeline, file.parent).values()
    writer = spark_pipeline.writer(frame, pipeline["queries"][0], file.parent)
    stopwatch = Stopwatch()
    return writer.start(), stopwatch


def main() -> None:
    heap, jars = sys.argv[1:]
    spark = SparkSession.builder.config(map=TUNING | {"spark.driver.memory": heap, "spark.jars": jars}).getOrCreate()
    for line in sys.stdin:
        command, _, file = line.strip().partition(" ")
        if command == "stop":
            for query in spark.streams.active:
                query.stop()
        else:
            query, stopwatch = start(spark, Path(file))
            if command == "run":
                query.awaitTermination()
        print(json.dumps(asdict(stopwatch.read())), flush=True)
    spark.stop()


if __name__ == "__main__":
    main()
