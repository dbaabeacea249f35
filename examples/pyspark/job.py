"""Takings by borough and quarter of an hour, in PySpark. pipeline.yaml is its port."""

from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

here = Path(__file__).resolve().parent
spark = SparkSession.builder.config("spark.sql.session.timeZone", "UTC").config("spark.sql.shuffle.partitions", "2").getOrCreate()

zones = spark.read.schema("zone INT, borough STRING").option("header", True).csv(f"{here}/zones.csv")

rides = (
    spark.readStream.schema("id STRING, zone INT, ended TIMESTAMP, status STRING, fare STRUCT<base: DECIMAL(8,2), tip: DECIMAL(8,2)>")
    .json(f"{here}/rides")
    .filter(F.col("status") != "cancelled")
    .withColumn("total", F.col("fare.base") + F.coalesce(F.col("fare.tip"), F.lit(0)))
    .withWatermark("ended", "10 minutes")
    .dropDuplicates(["id", "ended"])
)

takings = (
    rides.join(F.broadcast(zones), "zone", "left")
    .fillna({"borough": "unknown"})
    .groupBy(F.window("ended", "15 minutes"), "borough")
    .agg(F.count("*").alias("rides"), F.sum("total").alias("takings"), F.sum(F.when(F.col("fare.tip") > 0, 1).otherwise(0)).alias("tipped"))
    .select(F.col("window.start").alias("start"), "borough", "rides", "takings", "tipped")
)

query = (
    takings.writeStream.queryName("takings")
    .outputMode("append")
    .trigger(availableNow=True)
    .option("checkpointLocation", f"{here}/checkpoints/spark")
    .format("json")
    .start(f"{here}/out/spark")
)
query.awaitTermination()
