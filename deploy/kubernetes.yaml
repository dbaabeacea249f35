# One runner, with its pipeline and its checkpoints. From the repository's root:
#
#     docker build -f deploy/Dockerfile -t sparkline .     then push it, and name it below
#     kubectl apply -f deploy/kubernetes.yaml
#     kubectl rollout restart deployment/sparkline          after a change to the pipeline
apiVersion: v1
kind: ConfigMap
metadata:
  name: sparkline
data:
  pipeline.yaml: |
    conf:
      spark.sql.session.timeZone: UTC
      spark.sql.streaming.checkpointLocation: ${CHECKPOINTS}
    sources:
      ticks:
        format: rate
        options: {rowsPerSecond: 1000}
        watermark: {column: timestamp, delay: 10 seconds}
    queries:
      - name: ticks_by_digit
        sql: |
          SELECT window(timestamp, '10 seconds') AS w, value % 10 AS digit, count(*) AS ticks
          FROM ticks GROUP BY 1, 2
        trigger: {processingTime: 1 second}
        onFailure: restart
        sink: {format: console}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: sparkline
spec:
  # Two pods of one node can share it, and so its locks. A pod on another node starts once the volume has moved.
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sparkline
spec:
  replicas: 1
  strategy:
    type: RollingUpdate
    # The new pod is not ready until the old one has stopped, so maxUnavailable: 0 would wait for ever.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: sparkline}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sparkline}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      # Longer than --shutdown-timeout, to leave time for an interrupted batch and the last telemetry.
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: runner
          image: sparkline
          args:
            - run
            - /pipeline/pipeline.yaml
            - --listen=0.0.0.0:9464
            - --wait-for-lock
            - --shutdown-timeout=40s
            - --log-format=json
          env:
            - {name: CHECKPOINTS, value: /checkpoints}
          ports:
            - {name: http, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: pipeline, mountPath: /pipeline, readOnly: true}
            - {name: checkpoints, mountPath: /checkpoints}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: pipeline, configMap: {name: sparkline}}
        - {name: checkpoints, persistentVolumeClaim: {claimName: sparkline}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: sparkline
spec:
  # The page and the metrics matter most while a query is failing.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: sparkline}
  ports:
    - {name: http, port: 9464, targetPort: http}
