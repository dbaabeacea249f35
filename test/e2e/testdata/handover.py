"""Runs on Spark what handover_test.go asks: a request in each line of input, and an answer in a line of output."""

import json
import sys
from typing import TypedDict

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession


class Stream(TypedDict):
    format: str
    schema: str
    options: dict[str, str]


class Request(TypedDict):
    """With sql, a query to run over what is available. Without, only the sink's folder is read."""

    conf: dict[str, str]
    sources: dict[str, Stream]
    sql: str
    checkpoint: str
    sink: Stream
    partitionBy: list[str]


def run_query(spark: SparkSession, request: Request) -> None:
    for name, source in request["sources"].items():
        reader = spark.readStream.format(source["format"]).options(**source["options"])
        (reader.schema(source["schema"]) if source["schema"] else reader).load().createOrReplaceTempView(name)
    sink = request["sink"]
    writer = spark.sql(request["sql"]).writeStream.format(sink["format"]).options(**sink["options"])
    if request["partitionBy"]:
        writer = writer.partitionBy(*request["partitionBy"])
    writer.option("checkpointLocation", request["checkpoint"]).trigger(availableNow=True).start().awaitTermination()


def answer(spark: SparkSession, request: Request) -> list[int]:
    for key, value in (request["conf"] or {}).items():
        spark.conf.set(key, value)
    try:
        if request["sql"]:
            run_query(spark, request)
            return []
        sink = request["sink"]
        rows = spark.read.format(sink["format"]).schema(sink["schema"]).load(sink["options"]["path"]).collect()
        return sorted(row["n"] for row in rows)
    finally:
        for key in request["conf"] or {}:
            spark.conf.unset(key)


def main() -> None:
    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").config("spark.driver.bindAddress", "127.0.0.1")
    builder = builder.config("spark.sql.codegen.wholeStage", "false").config("spark.sql.sources.parallelPartitionDiscovery.threshold", "1000")
    spark = builder.config("spark.sql.shuffle.partitions", "1").config("spark.sql.session.timeZone", "UTC").getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    for number, line in enumerate(sys.stdin):
        try:
            result = json.dumps({"numbers": answer(spark, json.loads(line))})
        except (PySparkException, Py4JJavaError) as error:
            result = json.dumps({"error": str(error)[:2000]})
        print(f"\nanswer {number}: {result}", flush=True)
    spark.stop()


if __name__ == "__main__":
    main()
