# Copies to each cluster the records that only the other has. One serves all the topics of a pair of clusters. It keeps
# its place in the clusters, and needs no volume.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dualctl-watch
spec:
  # A second would do no harm, but could copy each record twice.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: dualctl-watch}
  template:
    metadata:
      labels: {app: dualctl-watch}
    spec:
      # It has no preStop, since it serves no one. If it is killed before it has saved its place, it reads some records again.
      terminationGracePeriodSeconds: 30
      # A Service whose name starts with dualctl would otherwise add DUALCTL_ variables.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: watch
          image: dualctl:1.0
          args: [watch, --repair, --listen, ":9464"]
          envFrom:
            - configMapRef: {name: kafka-clusters}
          ports:
            - {name: metrics, containerPort: 9464}
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
          # Not /healthz, which fails while no cluster answers. A restart does not mend that.
          livenessProbe:
            tcpSocket: {port: metrics}
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
