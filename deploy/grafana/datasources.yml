apiVersion: 1

datasources:
  - name: Prometheus
    uid: sparkline-prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData:
      # The scrape interval, from which Grafana works out $__rate_interval.
      timeInterval: 5s
      exemplarTraceIdDestinations:
        # This link works for anonymous viewers. The next needs a login, for Explore.
        - name: trace_id
          url: http://127.0.0.1:16686/trace/$${__value.raw}
          urlDisplayLabel: Open in Jaeger
        - name: trace_id
          datasourceUid: sparkline-jaeger

  - name: Jaeger
    uid: sparkline-jaeger
    type: jaeger
    access: proxy
    url: http://jaeger:16686
