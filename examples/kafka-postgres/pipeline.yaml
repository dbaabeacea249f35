# Revenue by country in ten-second windows, from Kafka to PostgreSQL. From deploy/:
#
#     PIPELINE_DIR=../examples/kafka-postgres PIPELINE=pipeline.yaml docker compose --profile kafka-postgres up
#     docker compose exec postgres psql -U shop -c 'SELECT * FROM revenue ORDER BY start DESC LIMIT 10'
#
# orders.yaml fills the topic, and countries.sql makes the table that is joined.
conf:
  spark.sql.session.timeZone: UTC
  spark.sql.streaming.checkpointLocation: ${CHECKPOINTS:-checkpoints}

sources:
  messages:
    format: kafka
    options:
      kafka.bootstrap.servers: ${KAFKA_SERVERS:-127.0.0.1:9092}
      subscribe: orders
      startingOffsets: earliest
      maxOffsetsPerTrigger: 100000

tables:
  countries:
    format: jdbc
    schema: code STRING, country STRING
    options:
      url: &database ${POSTGRES_URL:-jdbc:postgresql://127.0.0.1:5432/shop?user=shop}
      password: &password ${POSTGRES_PASSWORD:-example-only}
      dbtable: countries
      refreshInterval: 1 minute

views:
  - name: orders
    sql: |
      SELECT o.* FROM (
        SELECT from_json(CAST(value AS STRING), 'code STRING, amount DECIMAL(10,2), ts TIMESTAMP') AS o FROM messages)
    watermark: {column: ts, delay: 5 seconds}

queries:
  # Each window is appended once, when the watermark closes it.
  - name: revenue
    sql: &revenue |
      SELECT window.start, country, count(*) AS orders, sum(amount) AS revenue
      FROM orders JOIN countries USING (code)
      GROUP BY window(ts, '10 seconds'), country
    trigger: {processingTime: "${INTERVAL:-1 second}"}
    sink:
      format: postgres
      options: {url: *database, password: *password, dbtable: revenue}

  # The open windows too: each change replaces the window's row.
  - name: revenue_live
    sql: *revenue
    outputMode: update
    trigger: {processingTime: "${INTERVAL:-1 second}"}
    sink:
      format: postgres
      options: {url: *database, password: *password, dbtable: revenue_live, keyColumns: "start, country"}
