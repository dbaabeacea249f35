# Writes 1,000 made-up orders a second to the topic that pipeline.yaml reads.
conf:
  spark.sql.streaming.checkpointLocation: ${CHECKPOINTS:-checkpoints}

sources:
  ticks:
    format: rate
    options: {rowsPerSecond: 1000}

queries:
  - name: orders
    sql: |
      SELECT to_json(named_struct(
        'code', element_at(array('DE', 'FR', 'JP'), int(value % 3) + 1),
        'amount', CAST(pmod(hash(value), 10000) / 100 AS DECIMAL(10,2)),
        'ts', timestamp)) AS value
      FROM ticks
    trigger: {processingTime: 1 second}
    sink:
      format: kafka
      options:
        kafka.bootstrap.servers: ${KAFKA_SERVERS:-127.0.0.1:9092}
        topic: orders
