# Takings by borough and quarter of an hour: the port of job.py.
conf:
  spark.sql.session.timeZone: UTC

sources:
  raw:
    format: json
    schema: "id STRING, zone INT, ended TIMESTAMP, status STRING, fare STRUCT<base: DECIMAL(8,2), tip: DECIMAL(8,2)>"
    options: {path: rides}

tables:
  zones:
    format: csv
    schema: zone INT, borough STRING
    options: {path: zones.csv, header: true}

views:
  - name: rides
    sql: SELECT *, fare.base + coalesce(fare.tip, 0) AS total FROM raw WHERE status != 'cancelled'
    watermark: {column: ended, delay: 10 minutes}
    dropDuplicates: [id, ended]

queries:
  - name: takings
    sql: |
      SELECT window.start, coalesce(borough, 'unknown') AS borough,
             count(*) AS rides, sum(total) AS takings, sum(CASE WHEN fare.tip > 0 THEN 1 ELSE 0 END) AS tipped
      FROM rides LEFT JOIN zones USING (zone)
      GROUP BY window(ended, '15 minutes'), coalesce(borough, 'unknown')
    outputMode: append
    trigger: {availableNow: true}
    checkpointLocation: checkpoints/port
    sink: {format: json, options: {path: out/port}}
