# Every pod here takes these. Keep logins in a Secret: mount it, and name its files in DUALCTL_CONFIG_A and
# DUALCTL_CONFIG_B. See docs/deployment.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: kafka-clusters
data:
  DUALCTL_CLUSTER_A: kafka-a:9092
  DUALCTL_CLUSTER_B: kafka-b:9092
