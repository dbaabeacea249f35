# Error rates by minute and route, from a web server's logs in the combined format.
# The source reads each file once, so move whole files into logs/, as log rotation does. They may be gzipped.
conf:
  spark.sql.session.timeZone: UTC
  spark.sql.streaming.checkpointLocation: checkpoints

parameters:
  # The groups are the time, the path and the status. In a parameter, a backslash needs no doubling.
  combined: '^\S+ \S+ \S+ \[([^\]]+)\] "(?:\S+ ([^ ?"]+))?(?:[^"\\]|\\.)*" (\d{3}) '

sources:
  lines:
    format: text
    options: {path: logs}

views:
  # A line that does not match gives empty strings. The try_ functions make those NULL, where CAST would fail the query.
  - name: parsed
    sql: |
      SELECT value AS line,
             try_to_timestamp(regexp_extract(value, :combined, 1), 'dd/MMM/yyyy:HH:mm:ss Z') AS ts,
             regexp_replace(regexp_extract(value, :combined, 2), '/[0-9]+', '/:id') AS route,
             try_cast(regexp_extract(value, :combined, 3) AS INT) AS status
      FROM lines
  - name: requests
    sql: SELECT * FROM parsed WHERE ts IS NOT NULL
    watermark: {column: ts, delay: 1 minute}

queries:
  - name: error_rates
    sql: |
      SELECT window.start AS minute, route, count(*) AS requests, count_if(status >= 500) AS errors,
             round(count_if(status >= 500) / count(*), 3) AS error_rate
      FROM requests
      GROUP BY window(ts, '1 minute'), route
    sink: {format: json, options: {path: out/error_rates}}

  # alerts.yml compares the rows that this query writes with those that it reads.
  - name: server_errors
    sql: SELECT ts, route, status, line FROM parsed WHERE status >= 500
    sink: {format: json, options: {path: out/server_errors}}

  - name: unparsed
    sql: SELECT line FROM parsed WHERE ts IS NULL
    sink: {format: text, options: {path: out/unparsed}}
