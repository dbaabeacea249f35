"""Runs a workload's pipeline.yaml on Spark Structured Streaming."""

from __future__ import annotations

import sys
from pathlib import Path

import yaml
from pyspark.sql import SparkSession

from catalog import HERE, WORKLOADS
from peer import CORES, PROGRESS_LOG, Job, Stopwatch, Timing, run_passes

sys.path.append(str(HERE.parent / "conformance"))
import spark_pipeline  # noqa: E402

STREAMING = "org.apache.spark.sql.execution.streaming"

TUNING = {
    "spark.master": f"local[{CORES}]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
    "spark.log.level": "ERROR",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": str(CORES),
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.streaming.numRecentProgressUpdates": "1000",
    # Without its native library Hadoop starts chmod and readlink for each file it writes.
    # These three drop the checksum side files and the readlink calls.
    "spark.hadoop.fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
    "spark.sql.streaming.checkpoint.fileChecksum.enabled": "false",
    "spark.sql.streaming.checkpointFileManagerClass": (f"{STREAMING}.checkpointing.FileSystemBasedCheckpointFileManager"),
}

ROCKSDB = {
    "spark.sql.streaming.stateStore.providerClass": f"{STREAMING}.state.RocksDBStateStoreProvider",
    "spark.sql.streaming.stateStore.rocksdb.changelogCheckpointing.enabled": "true",
    "spark.sql.streaming.stateStore.rocksdb.trackTotalNumberOfRows": "false",  # saves a read for each write
    "spark.sql.streaming.stateStore.rocksdb.blockCacheSizeMB": "256",
}


def settings(job: Job) -> dict[str, str]:
    conf = TUNING | {"spark.driver.memory": job.heap}
    if job.engine == "spark-rocksdb":
        conf |= ROCKSDB
    if WORKLOADS[job.workload].measures_triggers:
        conf["spark.sql.shuffle.partitions"] = "1"  # two rows need one state store
        conf["spark.sql.streaming.stateStore.rocksdb.trackTotalNumberOfRows"] = "true"  # the digest reads it
    return conf


def one_pass(spark: SparkSession, folder: Path) -> Timing:
    pipeline = yaml.safe_load((folder / "pipeline.yaml").read_text())
    (frame,) = spark_pipeline.load(spark, pipeline, folder).values()
    writer = spark_pipeline.writer(frame, pipeline["queries"][0], folder, available_now=True)
    stopwatch = Stopwatch()
    query = writer.start()
    query.awaitTermination()
    timing = stopwatch.read()
    executed = [progress for progress in query.recentProgress if "addBatch" in progress.durationMs]
    (folder / PROGRESS_LOG).write_text("".join(progress.json + "\n" for progress in executed))
    # Unload this pass's state, which would otherwise crowd the next one's heap.
    getattr(spark._jvm, f"{STREAMING}.state.StateStore").stop()
    return timing


def main() -> None:
    job = Job.from_argument()
    spark = SparkSession.builder.config(map=settings(job)).getOrCreate()
    run_passes(job, spark.version, lambda folder: one_pass(spark, folder))
    spark.stop()


if __name__ == "__main__":
    main()
