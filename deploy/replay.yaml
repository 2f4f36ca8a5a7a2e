# Sends what a replica of statefulset.yaml has left on its volume after a scale-down. Set claimName to that volume's.
# The Job completes only when both clusters have every record, and the claim can then be deleted.
apiVersion: batch/v1
kind: Job
metadata:
  name: orders-replay
spec:
  backoffLimit: 3
  template:
    spec:
      restartPolicy: Never
      enableServiceLinks: false
      # The writer's own user, to whom the directory is private.
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: replay
          image: dualctl:1.0
          args: [fallback, replay, --dir, /var/lib/orders/writer, --drain-timeout, 30m]
          envFrom:
            - configMapRef: {name: kafka-clusters}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/orders}
      containers:
        # It also fails for dead letters, which no replay sends.
        - name: check
          image: dualctl:1.0
          args: [status, --dir, /var/lib/orders/writer, --check, --copies, "2"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/orders}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: data-orders-3}
