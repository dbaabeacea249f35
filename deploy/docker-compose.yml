# docker compose up                                            runs the demo
# PIPELINE_DIR=/my/job PIPELINE=job.yaml docker compose up     runs that pipeline
name: sparkline

services:
  runner:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: ${PIPELINE:+run /pipeline/}${PIPELINE:-demo} --listen 0.0.0.0:9464
    environment:
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: http://jaeger:4318/v1/traces
      CHECKPOINTS: /checkpoints
    volumes:
      - ${PIPELINE_DIR:-./pipeline}:/pipeline
      - checkpoints:/checkpoints
    ports:
      - 127.0.0.1:9464:9464
    depends_on: [jaeger]
    cap_drop: [ALL]
    # The first signal lets the batch in flight finish.
    stop_grace_period: 1m

  prometheus:
    image: prom/prometheus:v3.15.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=0.0.0.0:9090
      - --enable-feature=exemplar-storage
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../dashboards/alerts/rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090

  jaeger:
    # Later versions dropped routes that Grafana's data source calls.
    image: jaegertracing/jaeger:2.20.0
    command:
      - --config=/etc/jaeger/jaeger.yml
    volumes:
      - ./jaeger.yml:/etc/jaeger/jaeger.yml:ro
    ports:
      - 127.0.0.1:16686:16686
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318

  grafana:
    image: grafana/grafana:13.2.3
    environment:
      GF_SERVER_HTTP_PORT: "3000"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/sparkline-triggers.json
    volumes:
      - ./grafana/datasources.yml:/etc/grafana/provisioning/datasources/sparkline.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/sparkline.yml:ro
      - ../dashboards/grafana:/etc/grafana/dashboards:ro
    ports:
      - 127.0.0.1:3000:3000
    depends_on: [prometheus, jaeger]

volumes:
  checkpoints:
  prometheus:
