# yaml-language-server: $schema=pipeline.schema.json
#
# Revenue by country in five-minute windows.
#
#     runner preview pipeline.yaml    shows the result, and keeps nothing
#     runner run pipeline.yaml        keeps watching in/; open http://127.0.0.1:9464
conf:
  spark.sql.session.timeZone: UTC

sources:
  orders:
    format: json
    schema: id BIGINT, country STRING, amount DECIMAL(10,2), ts TIMESTAMP
    options: {path: in}
    # An order may come up to ten minutes after a later one.
    watermark: {column: ts, delay: 10 minutes}

queries:
  - name: revenue
    sql: |
      SELECT window.start, country, count(*) AS orders, sum(amount) AS revenue
      FROM orders
      GROUP BY window(ts, '5 minutes'), country
    # `update` gives the windows that each batch changes; `append` gives each once it has closed.
    outputMode: update
    trigger: {processingTime: 1 second}
    # The checkpoint remembers what was read. Delete it to start over.
    checkpointLocation: checkpoint
    sink: {format: console}
