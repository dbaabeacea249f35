# Run with: promtool test rules dashboards/alerts/rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - name: a query fails
    interval: 1m
    input_series:
      - {series: 'sparkline_query_failed{job="j", instance="i", query="q"}', values: '0 0 1x5'}
      - {series: 'sparkline_query_failures_total{job="j", instance="i", query="q"}', values: '0 0 1x5'}
    alert_rule_test:
      - alertname: SparklineQueryFailed
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, instance: i, query: q}
            exp_annotations:
              summary: Query q failed.
              runbook: docs/dashboards.md#sparklinequeryfailed

  - name: a query fails and restarts between scrapes
    interval: 1m
    input_series:
      - {series: 'sparkline_query_failed{job="j", instance="i", query="q"}', values: '0x7'}
      - {series: 'sparkline_query_failures_total{job="j", instance="i", query="q"}', values: '0 0 1x5'}
    alert_rule_test:
      - alertname: SparklineQueryFailed
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, instance: i, query: q}
            exp_annotations:
              summary: Query q failed.
              runbook: docs/dashboards.md#sparklinequeryfailed

  - name: a query stops cleanly
    interval: 1m
    input_series:
      - {series: 'sparkline_query_active{job="j", instance="i", query="q"}', values: '1 1 0x5'}
      - {series: 'sparkline_query_failed{job="j", instance="i", query="q"}', values: '0x7'}
      - {series: 'sparkline_query_failures_total{job="j", instance="i", query="q"}', values: '0x7'}
    alert_rule_test:
      - alertname: SparklineQueryFailed
        eval_time: 5m
        exp_alerts: []

  - name: the runner exits
    interval: 1m
    input_series:
      - {series: 'up{job="j", instance="i"}', values: '1 1 0x20'}
      - {series: 'sparkline_query_active{job="j", instance="i", query="q"}', values: '1 1 stale'}
    alert_rule_test:
      - alertname: SparklineRunnerDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, instance: i}
            exp_annotations:
              summary: The runner at i does not answer.
              runbook: docs/dashboards.md#sparklinerunnerdown

  - name: a target that is no runner is down
    interval: 1m
    input_series:
      - {series: 'up{job="j", instance="i"}', values: '1 1 0x20'}
    alert_rule_test:
      - alertname: SparklineRunnerDown
        eval_time: 15m
        exp_alerts: []

  - name: addBatch hangs
    interval: 1m
    input_series:
      - {series: 'sparkline_phase_start_timestamp_seconds{job="j", instance="i", query="q", phase="triggerExecution"}', values: '0x9 599x60'}
      - {series: 'sparkline_phase_start_timestamp_seconds{job="j", instance="i", query="q", phase="addBatch"}', values: '0x9 600x60'}
      - {series: 'sparkline_phase_start_timestamp_seconds{job="j", instance="i", query="q", phase="walCommit"}', values: '0x70'}
      - {series: 'sparkline_trigger_interval_seconds{job="j", instance="i", query="q"}', values: '1x70'}
      - {series: 'sparkline_trigger_duration_seconds_bucket{job="j", instance="i", query="q", le="1.0"}', values: '0 0 1x68'}
      - {series: 'sparkline_trigger_duration_seconds_bucket{job="j", instance="i", query="q", le="+Inf"}', values: '0 0 1x68'}
    alert_rule_test:
      - alertname: SparklinePhaseHung
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, instance: i, query: q, phase: addBatch}
            exp_annotations:
              summary: Query q is stuck in addBatch.
              runbook: docs/dashboards.md#sparklinephasehung

  - name: the first batch hangs
    interval: 1m
    input_series:
      - {series: 'sparkline_phase_start_timestamp_seconds{job="j", instance="i", query="q", phase="triggerExecution"}', values: '0x9 599x60'}
      - {series: 'sparkline_phase_start_timestamp_seconds{job="j", instance="i", query="q", phase="addBatch"}', values: '0x9 600x60'}
      - {series: 'sparkline_phase_start_timestamp_seconds{job="j", instance="i", query="q", phase="walCommit"}', values: '0x70'}
      - {series: 'sparkline_trigger_interval_seconds{job="j", instance="i", query="q"}', values: '0x70'}
    alert_rule_test:
      - alertname: SparklinePhaseHung
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, instance: i, query: q, phase: addBatch}
            exp_annotations:
              summary: Query q is stuck in addBatch.
              runbook: docs/dashboards.md#sparklinephasehung

  - name: a long phase within a long interval
    interval: 1m
    input_series:
      - {series: 'sparkline_phase_start_timestamp_seconds{job="j", instance="i", query="q", phase="triggerExecution"}', values: '0x9 599x60'}
      - {series: 'sparkline_phase_start_timestamp_seconds{job="j", instance="i", query="q", phase="addBatch"}', values: '0x9 600x60'}
      - {series: 'sparkline_phase_start_timestamp_seconds{job="j", instance="i", query="q", phase="walCommit"}', values: '0x70'}
      - {series: 'sparkline_trigger_interval_seconds{job="j", instance="i", query="q"}', values: '3600x70'}
      - {series: 'sparkline_trigger_duration_seconds_bucket{job="j", instance="i", query="q", le="1.0"}', values: '0 0 1x68'}
      - {series: 'sparkline_trigger_duration_seconds_bucket{job="j", instance="i", query="q", le="+Inf"}', values: '0 0 1x68'}
    alert_rule_test:
      - alertname: SparklinePhaseHung
        eval_time: 40m
        exp_alerts: []

  - name: a long phase where triggers are usually long
    interval: 1m
    input_series:
      - {series: 'sparkline_phase_start_timestamp_seconds{job="j", instance="i", query="q", phase="triggerExecution"}', values: '0x9 599x60'}
      - {series: 'sparkline_phase_start_timestamp_seconds{job="j", instance="i", query="q", phase="addBatch"}', values: '0x9 600x60'}
      - {series: 'sparkline_phase_start_timestamp_seconds{job="j", instance="i", query="q", phase="walCommit"}', values: '0x70'}
      - {series: 'sparkline_trigger_interval_seconds{job="j", instance="i", query="q"}', values: '0x70'}
      - {series: 'sparkline_trigger_duration_seconds_bucket{job="j", instance="i", query="q", le="900.0"}', values: '0 0 1x68'}
      - {series: 'sparkline_trigger_duration_seconds_bucket{job="j", instance="i", query="q", le="+Inf"}', values: '0 0 1x68'}
    alert_rule_test:
      - alertname: SparklinePhaseHung
        eval_time: 40m
        exp_alerts: []

  - name: no phase is in flight
    interval: 1m
    input_series:
      - {series: 'sparkline_phase_start_timestamp_seconds{job="j", instance="i", query="q", phase="addBatch"}', values: '0x60'}
    alert_rule_test:
      - alertname: SparklinePhaseHung
        eval_time: 40m
        exp_alerts: []

  - name: lag in rows keeps rising
    interval: 1m
    input_series:
      - {series: 'sparkline_query_active{job="j", instance="i", query="q"}', values: '1x60'}
      - {series: 'sparkline_source_lag_rows{job="j", instance="i", query="q", source="s"}', values: '0+50x60'}
    alert_rule_test:
      - alertname: SparklineFallingBehind
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: i, query: q, source: s}
            exp_annotations:
              summary: Query q is falling behind s.
              runbook: docs/dashboards.md#sparklinefallingbehind

  - name: lag in bytes keeps rising
    interval: 1m
    input_series:
      - {series: 'sparkline_query_active{job="j", instance="i", query="q"}', values: '1x60'}
      - {series: 'sparkline_source_lag_bytes{job="j", instance="i", query="q", source="s"}', values: '0+50x60'}
    alert_rule_test:
      - alertname: SparklineFallingBehind
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: i, query: q, source: s}
            exp_annotations:
              summary: Query q is falling behind s.
              runbook: docs/dashboards.md#sparklinefallingbehind

  - name: lag in seconds keeps rising
    interval: 1m
    input_series:
      - {series: 'sparkline_query_active{job="j", instance="i", query="q"}', values: '1x60'}
      - {series: 'sparkline_source_lag_seconds{job="j", instance="i", query="q", source="s"}', values: '0+50x60'}
    alert_rule_test:
      - alertname: SparklineFallingBehind
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: i, query: q, source: s}
            exp_annotations:
              summary: Query q is falling behind s.
              runbook: docs/dashboards.md#sparklinefallingbehind

  - name: bursts that drain
    interval: 1m
    input_series:
      - {series: 'sparkline_query_active{job="j", instance="i", query="q"}', values: '1x60'}
      - {series: 'sparkline_source_lag_rows{job="j", instance="i", query="q", source="s"}', values: '0 1000 500 0 2000 1000 0 3000 1500 0 4000 2000 0 5000 2500 0 6000 3000 0 7000 3500 0 8000 4000 0 9000 4500 0 10000 5000 0 11000 5500 0 12000 6000 0 13000 6500 0 14000 7000'}
    alert_rule_test:
      - alertname: SparklineFallingBehind
        eval_time: 40m
        exp_alerts: []

  - name: a backlog that shrinks
    interval: 1m
    input_series:
      - {series: 'sparkline_query_active{job="j", instance="i", query="q"}', values: '1x60'}
      - {series: 'sparkline_source_lag_rows{job="j", instance="i", query="q", source="s"}', values: '90000-1000x60'}
    alert_rule_test:
      - alertname: SparklineFallingBehind
        eval_time: 40m
        exp_alerts: []

  - name: triggers of 3 s at an interval of 1 s
    interval: 1m
    input_series:
      - {series: 'sparkline_trigger_duration_seconds_sum{job="j", instance="i", query="q"}', values: '0+60x60'}
      - {series: 'sparkline_trigger_duration_seconds_count{job="j", instance="i", query="q"}', values: '0+20x60'}
      - {series: 'sparkline_trigger_interval_seconds{job="j", instance="i", query="q"}', values: '1x60'}
    alert_rule_test:
      - alertname: SparklineTriggerOverrun
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: i, query: q}
            exp_annotations:
              summary: Query q takes longer than its trigger's interval.
              runbook: docs/dashboards.md#sparklinetriggeroverrun

  - name: triggers of 0.5 s at an interval of 1 s
    interval: 1m
    input_series:
      - {series: 'sparkline_trigger_duration_seconds_sum{job="j", instance="i", query="q"}', values: '0+10x60'}
      - {series: 'sparkline_trigger_duration_seconds_count{job="j", instance="i", query="q"}', values: '0+20x60'}
      - {series: 'sparkline_trigger_interval_seconds{job="j", instance="i", query="q"}', values: '1x60'}
    alert_rule_test:
      - alertname: SparklineTriggerOverrun
        eval_time: 30m
        exp_alerts: []

  - name: batches run back to back
    interval: 1m
    input_series:
      - {series: 'sparkline_trigger_duration_seconds_sum{job="j", instance="i", query="q"}', values: '0+60x60'}
      - {series: 'sparkline_trigger_duration_seconds_count{job="j", instance="i", query="q"}', values: '0+20x60'}
      - {series: 'sparkline_trigger_interval_seconds{job="j", instance="i", query="q"}', values: '0x60'}
    alert_rule_test:
      - alertname: SparklineTriggerOverrun
        eval_time: 30m
        exp_alerts: []

  - name: the watermark stands while batches run
    interval: 1m
    input_series:
      - {series: 'sparkline_query_active{job="j", instance="i", query="q"}', values: '1x60'}
      - {series: 'sparkline_watermark_timestamp_seconds{job="j", instance="i", query="q"}', values: '1000x60'}
      - {series: 'sparkline_triggers_total{job="j", instance="i", query="q", outcome="data"}', values: '0+60x60'}
    alert_rule_test:
      - alertname: SparklineWatermarkStalled
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: i, query: q}
            exp_annotations:
              summary: Query q reads rows, but its watermark does not move.
              runbook: docs/dashboards.md#sparklinewatermarkstalled

  - name: the watermark moves
    interval: 1m
    input_series:
      - {series: 'sparkline_query_active{job="j", instance="i", query="q"}', values: '1x60'}
      - {series: 'sparkline_watermark_timestamp_seconds{job="j", instance="i", query="q"}', values: '1000+60x60'}
      - {series: 'sparkline_triggers_total{job="j", instance="i", query="q", outcome="data"}', values: '0+60x60'}
    alert_rule_test:
      - alertname: SparklineWatermarkStalled
        eval_time: 30m
        exp_alerts: []

  - name: the watermark stands because input is rare
    interval: 1m
    input_series:
      - {series: 'sparkline_query_active{job="j", instance="i", query="q"}', values: '1x60'}
      - {series: 'sparkline_watermark_timestamp_seconds{job="j", instance="i", query="q"}', values: '1000x60'}
      - {series: 'sparkline_triggers_total{job="j", instance="i", query="q", outcome="data"}', values: '5x20 6x40'}
    alert_rule_test:
      - alertname: SparklineWatermarkStalled
        eval_time: 30m
        exp_alerts: []

  - name: state grows and nothing expires
    interval: 1m
    input_series:
      - {series: 'sparkline_state_rows{job="j", instance="i", query="q", operator="1:aggregate"}', values: '0+100x300'}
      - {series: 'sparkline_state_evicted_rows_total{job="j", instance="i", query="q", operator="1:aggregate"}', values: '0x300'}
      - {series: 'sparkline_state_removed_rows{job="j", instance="i", query="q", operator="1:aggregate"}', values: '0x300'}
    alert_rule_test:
      - alertname: SparklineStateGrowing
        eval_time: 250m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: i, query: q, operator: "1:aggregate"}
            exp_annotations:
              summary: Query q keeps adding state to 1:aggregate and removes none.
              runbook: docs/dashboards.md#sparklinestategrowing

  - name: state grows, but some expires
    interval: 1m
    input_series:
      - {series: 'sparkline_state_rows{job="j", instance="i", query="q", operator="1:aggregate"}', values: '0+100x300'}
      - {series: 'sparkline_state_evicted_rows_total{job="j", instance="i", query="q", operator="1:aggregate"}', values: '0x99 500x200'}
      - {series: 'sparkline_state_removed_rows{job="j", instance="i", query="q", operator="1:aggregate"}', values: '0x300'}
    alert_rule_test:
      - alertname: SparklineStateGrowing
        eval_time: 250m
        exp_alerts: []

  - name: state has levelled off
    interval: 1m
    input_series:
      - {series: 'sparkline_state_rows{job="j", instance="i", query="q", operator="1:aggregate"}', values: '0+100x60 6000x240'}
      - {series: 'sparkline_state_evicted_rows_total{job="j", instance="i", query="q", operator="1:aggregate"}', values: '0x300'}
      - {series: 'sparkline_state_removed_rows{job="j", instance="i", query="q", operator="1:aggregate"}', values: '0x300'}
    alert_rule_test:
      - alertname: SparklineStateGrowing
        eval_time: 250m
        exp_alerts: []

  - name: 5% of rows are late
    interval: 1m
    input_series:
      - {series: 'sparkline_source_rows_total{job="j", instance="i", query="q", source="s"}', values: '0+1000x60'}
      - {series: 'sparkline_late_rows_total{job="j", instance="i", query="q", operator="1:aggregate"}', values: '0+50x60'}
    alert_rule_test:
      - alertname: SparklineLateRows
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: i, query: q}
            exp_annotations:
              summary: Query q drops over 1% of its rows as late.
              runbook: docs/dashboards.md#sparklinelaterows

  - name: 0.5% of rows are late
    interval: 1m
    input_series:
      - {series: 'sparkline_source_rows_total{job="j", instance="i", query="q", source="s"}', values: '0+1000x60'}
      - {series: 'sparkline_late_rows_total{job="j", instance="i", query="q", operator="1:aggregate"}', values: '0+5x60'}
    alert_rule_test:
      - alertname: SparklineLateRows
        eval_time: 30m
        exp_alerts: []

  - name: 5% of records are malformed
    interval: 1m
    input_series:
      - {series: 'sparkline_source_rows_total{job="j", instance="i", query="q", source="s"}', values: '0+1000x60'}
      - {series: 'sparkline_malformed_rows_total{job="j", instance="i", query="q", source="s"}', values: '0+50x60'}
    alert_rule_test:
      - alertname: SparklineMalformedRows
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: i, query: q, source: s}
            exp_annotations:
              summary: Query q cannot parse over 1% of s.
              runbook: docs/dashboards.md#sparklinemalformedrows

  - name: 0.5% of records are malformed
    interval: 1m
    input_series:
      - {series: 'sparkline_source_rows_total{job="j", instance="i", query="q", source="s"}', values: '0+1000x60'}
      - {series: 'sparkline_malformed_rows_total{job="j", instance="i", query="q", source="s"}', values: '0+5x60'}
    alert_rule_test:
      - alertname: SparklineMalformedRows
        eval_time: 30m
        exp_alerts: []

  - name: a watched job is killed, beside one that reports
    interval: 1m
    input_series:
      - {series: 'sparkline_query_silent{job="j", instance="i", app="a", query="q"}', values: '0 0 1x1500'}
      - {series: 'sparkline_query_heard_timestamp_seconds{job="j", instance="i", app="a", query="q"}', values: '0x1502'}
      - {series: 'sparkline_query_silent{job="j", instance="i", app="b", query="q"}', values: '0x1502'}
      - {series: 'sparkline_query_heard_timestamp_seconds{job="j", instance="i", app="b", query="q"}', values: '0+60x1502'}
    alert_rule_test:
      - alertname: SparklineQuerySilent
        eval_time: 5m
        exp_alerts: []
      - alertname: SparklineQuerySilent
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, instance: i, app: a, query: q}
            exp_annotations:
              summary: Query q on Spark has stopped reporting.
              runbook: docs/dashboards.md#sparklinequerysilent
      - alertname: SparklineQuerySilent
        eval_time: 25h
        exp_alerts: []

  - name: one service keeps failing, and another was restarted once
    interval: 1m
    input_series:
      - {series: 'sparkline_service_retries_total{job="j", instance="i", query="q", service="kafka"}', values: '1+3x30'}
      - {series: 'sparkline_service_retries_total{job="j", instance="i", query="q", service="s3"}', values: '1 9 20x28'}
    alert_rule_test:
      - alertname: SparklineServiceRetries
        eval_time: 8m
        exp_alerts: []
      - alertname: SparklineServiceRetries
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: i, query: q, service: kafka}
            exp_annotations:
              summary: Query q keeps retrying calls to kafka.
              runbook: docs/dashboards.md#sparklineserviceretries

  - name: epochs last a little over their interval
    interval: 1m
    input_series:
      - {series: 'sparkline_trigger_duration_seconds_sum{job="j", instance="i", query="q"}', values: '0+60x60'}
      - {series: 'sparkline_trigger_duration_seconds_count{job="j", instance="i", query="q"}', values: '0+58x60'}
      - {series: 'sparkline_trigger_interval_seconds{job="j", instance="i", query="q"}', values: '1x60'}
      - {series: 'sparkline_query_info{job="j", instance="i", query="q", trigger="continuous"}', values: '1x60'}
    alert_rule_test:
      - alertname: SparklineTriggerOverrun
        eval_time: 40m
        exp_alerts: []
