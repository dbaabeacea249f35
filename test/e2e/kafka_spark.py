"""Runs pipeline files on Spark, one for each line of standard input, as `runner run --trigger available-now` would.

It writes the progress log beside the file, and then prints `done FILE`, followed by the error if there was one.
"""

from __future__ import annotations

import sys
from pathlib import Path

import yaml
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

sys.path.append(str(Path(__file__).resolve().parent.parent / "conformance"))
import spark_pipeline  # noqa: E402


def run(spark: SparkSession, file: Path) -> None:
    pipeline = yaml.safe_load(file.read_text())
    frames = spark_pipeline.load(spark, pipeline, file.parent)
    for frame, spec in zip(frames.values(), pipeline["queries"], strict=True):
        query = spark_pipeline.writer(frame, spec, file.parent, available_now=True).start()
        query.awaitTermination()
        with (file.parent / "progress.jsonl").open("a") as log:
            log.writelines(progress.json + "\n" for progress in query.recentProgress if "addBatch" in progress.durationMs)


def main() -> None:
    conf = {
        "spark.master": "local[2]",
        "spark.jars": sys.argv[1],
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.log.level": "OFF",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    spark = SparkSession.builder.config(map=conf).getOrCreate()
    for line in sys.stdin:
        outcome = ""
        try:
            run(spark, Path(line.strip()))
        except PySparkException as error:
            outcome = " ".join(str(error).split())[:3000]
        print(f"done {line.strip()} {outcome}", flush=True)
    spark.stop()


if __name__ == "__main__":
    main()
