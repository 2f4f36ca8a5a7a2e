# A service in any language, with the gateway as its sidecar. It needs only bootstrap.servers=127.0.0.1:9092.
# See docs/gateway.md.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: billing
spec:
  serviceName: billing-pods
  replicas: 3
  podManagementPolicy: Parallel
  # A volume may have the only copy of acknowledged records. After a scale-down, run replay.yaml before you delete it.
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector:
    matchLabels: {app: billing}
  template:
    metadata:
      labels: {app: billing}
    spec:
      # The gateway gets SIGTERM when the service has ended. The sum of each step at its worst:
      #   30 s  the service
      #   15 s  --handover-timeout, if the service has not left its groups
      #   66 s  the last commit and the leave, of a static member; receipts under way come meanwhile
      #   10 s  --drain-timeout
      #   14 s  closing the writer
      terminationGracePeriodSeconds: 140
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
        fsGroup: 65532
        # Otherwise each start would open the writer's private directory to the group.
        fsGroupChangePolicy: OnRootMismatch
      initContainers:
        - name: gateway
          # This makes it a sidecar, which starts before the service and stops after it.
          restartPolicy: Always
          image: dualctl:1.0
          args: [gateway, --listen, ":9464"]
          envFrom:
            - configMapRef: {name: kafka-clusters}
          env:
            - {name: DUALCTL_DIR, value: /var/lib/dualctl/writer}
          ports:
            - {name: metrics, containerPort: 9464}
          # It asks nothing of Kafka, so the service starts with both clusters down too.
          startupProbe:
            tcpSocket: {port: 9464}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /healthz, port: 9464}
            periodSeconds: 2
            failureThreshold: 3
          resources:
            # For one member. See docs/gateway.md.
            requests: {cpu: 500m, memory: 1536Mi}
            limits: {memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/dualctl}
      containers:
        - name: billing
          image: billing:1.0
          env:
            - {name: KAFKA_BOOTSTRAP_SERVERS, value: "127.0.0.1:9092"}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: billing-pods
spec:
  clusterIP: None
  selector: {app: billing}
