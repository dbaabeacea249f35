# Keeps the latest traces in memory. It listens on every interface of its
# container; docker-compose.yml publishes the ports on loopback only.
service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
  telemetry:
    metrics: {level: none}

extensions:
  jaeger_storage:
    backends:
      recent:
        memory: {max_traces: 20000}
  jaeger_query:
    storage: {traces: recent}
    http: {endpoint: "0.0.0.0:16686"}
    grpc: {endpoint: "0.0.0.0:16685"}

receivers:
  otlp:
    protocols:
      grpc: {endpoint: "0.0.0.0:4317"}
      http: {endpoint: "0.0.0.0:4318"}

exporters:
  jaeger_storage_exporter: {trace_storage: recent}
