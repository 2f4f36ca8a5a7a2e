# A service whose writer's directory goes with its pod. Two things make that safe:
#
#   - The writer has the ack level AckCluster, so no acknowledged record is only on this disk. With both clusters down it
#     gives no receipt, and is not ready.
#   - watch.yaml runs beside it. A pod that ends while a cluster is down takes that cluster's backlog with it, and watch
#     copies those records from the other.
#
# See docs/deployment.md for what the image must do.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
spec:
  replicas: 3
  strategy:
    # With both clusters down no new pod is ready, so a rollout waits and ends no old one.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
    spec:
      # The sum of each step at its worst. A stop with both clusters healthy is much shorter.
      #    5 s  preStop
      #   36 s  Run: 5 for the handler, 10 and a session of 15 for the last commit, 6 to leave. Requests under way end
      #         meanwhile. Give the member no InstanceID: the pod's name does not come back.
      #   20 s  DrainAll, so that both clusters have each record. It takes all of this while one is down.
      #   20 s  Close: its deadline of 10, and 10 more for a slow disk and the last callbacks
      terminationGracePeriodSeconds: 90
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: orders
          image: orders:1.0
          envFrom:
            - configMapRef: {name: kafka-clusters}
          env:
            # For Options.Dir, and so that dualctl status needs no flag in the pod.
            - {name: DUALCTL_DIR, value: /var/lib/orders/writer}
            # Tells the service to use AckCluster and DrainAll. The library reads no variable: your own code must.
            - {name: EPHEMERAL_DIR, value: "true"}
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
            requests: {cpu: 500m, memory: 1Gi, ephemeral-storage: 10Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/orders}
      volumes:
        - name: data
          # The writer cannot see this limit, and a pod that passes it is evicted. Keep it above MaxDisk, 8 GiB by default.
          emptyDir: {sizeLimit: 10Gi}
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
