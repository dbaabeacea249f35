"""A streaming job for `runner watch` to follow. Files in its folder tell it when to roll its log and when to stop."""

import os
import sys
import time
from pathlib import Path

from pyspark.errors import StreamingQueryException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

DRIVER = os.getppid()


def wait_for(signal: Path) -> None:
    while not signal.exists():
        if os.getppid() != DRIVER:
            sys.exit("the driver was killed")
        time.sleep(0.1)


def main(folder: Path) -> None:
    spark = (
        SparkSession.builder.master("local[1]")
        .appName("shop")
        .config("spark.ui.enabled", "false")
        .config("spark.sql.shuffle.partitions", "1")
        .config("spark.sql.warehouse.dir", str(folder / "warehouse"))
        .config("spark.sql.streaming.checkpointLocation", str(folder / "checkpoints"))
        .config("spark.sql.streaming.numRecentProgressUpdates", "10000")
        .config("spark.eventLog.enabled", "true")
        .config("spark.eventLog.dir", str(folder / "events"))
        .config("spark.eventLog.rolling.maxFileSize", "2m")
        .getOrCreate()
    )
    rows = spark.readStream.format("rate-micro-batch").option("rowsPerBatch", 10).load()
    counts = rows.withWatermark("timestamp", "1 second").groupBy(F.window("timestamp", "2 seconds")).count()
    observed = counts.observe("totals", F.count(F.lit(1)).alias("windows"))
    query = observed.writeStream.queryName("counts").outputMode("update").format("noop").trigger(processingTime="500 milliseconds").start()

    wait_for(folder / "roll")
    spark.sparkContext.setLocalProperty("padding", "x" * 1_100_000)
    while not list((folder / "events").glob("*/events_2_*")):
        spark.range(1).collect()
    spark.sparkContext.setLocalProperty("padding", "")

    wait_for(folder / "stop")
    query.stop()
    (folder / "progress.jsonl").write_text("".join(progress.json + "\n" for progress in query.recentProgress))

    rows.writeStream.queryName("bounded").format("noop").trigger(availableNow=True).start().awaitTermination()
    broken = rows.selectExpr("CAST(concat('x', value) AS INT)").writeStream.queryName("broken").format("noop").start()
    try:
        broken.awaitTermination()
    except StreamingQueryException:
        spark.stop()


main(Path(sys.argv[1]))
