# Two independent one-broker Apache Kafka clusters, for trying dualkafka. They
# have no replication and no authentication, so they are reachable only from
# this machine:
#
#   docker compose up --wait
#   dualctl topic create -a 127.0.0.1:19092 -b 127.0.0.1:29092 -t orders
#
# With --profile gateway, any Kafka client can also use both at 127.0.0.1:9092.
#
# The tests in `make test-kafka` start their brokers from the image tag and the
# environment given here.

x-broker: &broker
  image: apache/kafka:4.1.1
  healthcheck:
    # The internal listener, whose advertised name resolves inside the container.
    test: ["CMD", "/opt/kafka/bin/kafka-broker-api-versions.sh", "--bootstrap-server", "localhost:9092"]
    interval: 5s
    timeout: 15s
    retries: 12
    start_period: 20s

# Setting any KAFKA_ variable drops the image's defaults, so this is the whole set.
x-settings: &settings
  KAFKA_NODE_ID: "1"
  KAFKA_PROCESS_ROLES: broker,controller
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
  KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
  KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
  KAFKA_LOG_DIRS: /var/lib/kafka/data
  # One broker cannot hold the three replicas that internal topics ask for.
  KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
  KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
  KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
  KAFKA_SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR: "1"
  KAFKA_SHARE_COORDINATOR_STATE_TOPIC_MIN_ISR: "1"
  # A group's first join need not wait for 50 partitions, or for other members.
  KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: "4"
  KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
  # A killed broker cannot register again until its old session has run out.
  KAFKA_BROKER_HEARTBEAT_INTERVAL_MS: "500"
  KAFKA_BROKER_SESSION_TIMEOUT_MS: "4000"
  # The cleaner's default buffer would take a third of this heap.
  KAFKA_HEAP_OPTS: -Xms128m -Xmx384m
  KAFKA_LOG_CLEANER_DEDUPE_BUFFER_SIZE: "8388608"

services:
  kafka-a:
    <<: *broker
    ports:
      - 127.0.0.1:19092:19092
    volumes:
      - kafka-a:/var/lib/kafka/data
    environment:
      <<: *settings
      CLUSTER_ID: ZHVhbGthZmthLWRlbW8tYQ
      KAFKA_LISTENERS: HOST://:19092,INTERNAL://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:19092,INTERNAL://kafka-a:9092

  kafka-b:
    <<: *broker
    ports:
      - 127.0.0.1:29092:29092
    volumes:
      - kafka-b:/var/lib/kafka/data
    environment:
      <<: *settings
      CLUSTER_ID: ZHVhbGthZmthLWRlbW8tYg
      KAFKA_LISTENERS: HOST://:29092,INTERNAL://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:29092,INTERNAL://kafka-b:9092

  gateway:
    profiles: [gateway]
    build: {context: ., dockerfile: deploy/Dockerfile}
    command: [gateway, -a, "127.0.0.1:19092", -b, "127.0.0.1:29092", --dir, /var/lib/dualctl/writer]
    # Without TLS it serves only loopback, so that has to be the host's.
    network_mode: host
    stop_grace_period: 2m
    volumes:
      - gateway:/var/lib/dualctl

volumes:
  gateway:
  kafka-a:
  kafka-b:
