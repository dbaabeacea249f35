# A Prometheus rule file for pipeline.yaml. The range must span several of the log's rotations.
groups:
  - name: weblogs
    rules:
      - alert: HighErrorRate
        expr: |
          sum by (job, instance) (rate(sparkline_sink_rows_total{query="server_errors"}[5m]))
            / sum by (job, instance) (rate(sparkline_source_rows_total{query="server_errors"}[5m])) > 0.05
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests end with a server error"
