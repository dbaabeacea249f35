apiVersion: 1

providers:
  - name: sparkline
    folder: Sparkline
    type: file
    options:
      path: /etc/grafana/dashboards
