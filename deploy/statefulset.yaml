# A service whose writer has a volume that outlives the pod. It takes records even with both clusters down, and its
# next start sends what is owed. See docs/deployment.md for what the image must do.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: orders
spec:
  serviceName: orders-pods
  replicas: 3
  # In order, one pod that is not ready would keep the later ones from starting, and from sending their backlogs.
  podManagementPolicy: Parallel
  # A volume may have the only copy of acknowledged records. After a scale-down, run replay.yaml before you delete it.
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
    spec:
      # The sum of each step at its worst. A stop with both clusters healthy is much shorter.
      #    5 s  preStop
      #   66 s  Run of a static member: 5 for the handler, 10 and a session of 45 for the last commit, 6 to leave.
      #         Requests under way end meanwhile.
      #   10 s  Drain, in case this replica is not coming back
      #   20 s  Close: its deadline of 10, and 10 more for a slow disk and the last callbacks
      terminationGracePeriodSeconds: 110
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
        fsGroup: 65532
        # Otherwise each start would open the writer's private directory to the group.
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: orders
          image: orders:1.0
          envFrom:
            - configMapRef: {name: kafka-clusters}
          env:
            # For Options.Dir, and so that "kubectl exec orders-0 -- dualctl status" needs no flag.
            - {name: DUALCTL_DIR, value: /var/lib/orders/writer}
            # For Options.InstanceID. A pod that is back within the session has its partitions again with no rebalance.
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: http, containerPort: 8080}
          # /readyz answers with Ready. One cluster down is still ready, so an outage takes no replica out of service.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 3
          # These ask nothing of Kafka. A restart mends no outage, and would end the calls that wait for a receipt.
          startupProbe:
            tcpSocket: {port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            tcpSocket: {port: http}
            periodSeconds: 10
            failureThreshold: 6
          lifecycle:
            # Requests go on arriving until every proxy has heard that the pod is ending. The drain does not belong here:
            # until SIGTERM the service may still produce.
            preStop:
              sleep: {seconds: 5}
          resources:
            # For the default MaxMemory of a writer and of a consumer. See docs/monitoring.md.
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/orders}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          # The default MaxDisk of 8 GiB, the 128 MiB that the writer leaves free, and the file system's own share.
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: orders-pods
spec:
  clusterIP: None
  selector: {app: orders}
---
apiVersion: v1
kind: Service
metadata:
  name: orders
spec:
  selector: {app: orders}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: orders
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: orders}
