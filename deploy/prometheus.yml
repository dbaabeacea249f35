global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: sparkline
    scrape_native_histograms: true
    # The dashboards and alerts read the classic _bucket series.
    always_scrape_classic_histograms: true
    static_configs:
      - targets: ["runner:9464"]
