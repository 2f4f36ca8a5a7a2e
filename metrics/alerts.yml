# Alert rules for the metrics of this package. Each has an entry under its name in docs/runbook.md.
groups:
  - name: dualkafka-writer
    rules:
      - alert: DualkafkaClusterDown
        expr: dualkafka_writer_cluster_state{state="down"} == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "The writer {{ $labels.instance }} cannot reach cluster {{ $labels.cluster }}."
          runbook: docs/runbook.md#dualkafkaclusterdown

      - alert: DualkafkaBreakerOpen
        expr: sum without (state) (dualkafka_writer_cluster_state{state=~"refilling|stalled"}) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Cluster {{ $labels.cluster }} answers the writer {{ $labels.instance }}, but is overdue for its records."
          runbook: docs/runbook.md#dualkafkabreakeropen

      # Under the strategy journal there always are a few, for a few milliseconds each.
      - alert: DualkafkaRecordsOnlyOnDisk
        expr: dualkafka_writer_only_on_disk_records > 0 and dualkafka_writer_only_on_disk_age_seconds > 30
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "The disk of {{ $labels.instance }} has the only copy of {{ $value | humanize }} records."
          runbook: docs/runbook.md#dualkafkarecordsonlyondisk

      - alert: DualkafkaRecordsOnlyOnDiskTooLong
        expr: dualkafka_writer_only_on_disk_age_seconds > 600
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "A record has been only on the disk of {{ $labels.instance }} for {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#dualkafkarecordsonlyondisktoolong

      # The other alerts end when their writer does.
      - alert: DualkafkaWriterGoneWithRecords
        expr: |
          (last_over_time(dualkafka_writer_only_on_disk_age_seconds[1h]) > 1 or last_over_time(dualkafka_writer_dead_letters[1h]) > 0)
          unless dualkafka_writer_only_on_disk_records
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The writer {{ $labels.instance }} is gone, and its disk had the only copy of some records."
          runbook: docs/runbook.md#dualkafkawritergonewithrecords

      - alert: DualkafkaRecordsSetAside
        expr: dualkafka_writer_set_aside_records > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps {{ $value | humanize }} records for cluster {{ $labels.cluster }} until they are replayed."
          runbook: docs/runbook.md#dualkafkarecordssetaside

      - alert: DualkafkaDiskRoomLow
        expr: dualkafka_writer_disk_room_bytes / dualkafka_writer_disk_limit_bytes < 0.2
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "The fallback of {{ $labels.instance }} has room for only {{ $value | humanizePercentage }} of its quota."
          runbook: docs/runbook.md#dualkafkadiskroomlow

      - alert: DualkafkaFallbackStopped
        expr: dualkafka_writer_disk_working == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The fallback of {{ $labels.instance }} is full or failing."
          runbook: docs/runbook.md#dualkafkafallbackstopped

      - alert: DualkafkaRecordsGivenUp
        expr: increase(dualkafka_writer_given_up_records_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has given up records that only one cluster has."
          runbook: docs/runbook.md#dualkafkarecordsgivenup

      - alert: DualkafkaRecordsLost
        expr: increase(dualkafka_writer_lost_records_total[15m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has lost the last copy of acknowledged records."
          runbook: docs/runbook.md#dualkafkarecordslost

      - alert: DualkafkaRecordsDropped
        expr: increase(dualkafka_writer_dropped_records_total[15m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has turned records away, because its memory was full."
          runbook: docs/runbook.md#dualkafkarecordsdropped

      - alert: DualkafkaRecordsRefused
        expr: increase(dualkafka_writer_refused_records_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Cluster {{ $labels.cluster }} has refused records of {{ $labels.instance }} for good."
          runbook: docs/runbook.md#dualkafkarecordsrefused

      - alert: DualkafkaDeadLetters
        expr: dualkafka_writer_dead_letters > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} keeps {{ $value | humanize }} records that every cluster refused."
          runbook: docs/runbook.md#dualkafkadeadletters

  - name: dualkafka-consumer
    rules:
      - alert: DualkafkaConsumerClusterDown
        expr: dualkafka_consumer_cluster_up == 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "The consumer {{ $labels.instance }} cannot use cluster {{ $labels.cluster }}."
          runbook: docs/runbook.md#dualkafkaconsumerclusterdown

      - alert: DualkafkaConsumerCutOff
        expr: max without (cluster) (dualkafka_consumer_cluster_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The consumer {{ $labels.instance }} can use no cluster."
          runbook: docs/runbook.md#dualkafkaconsumercutoff

      # What lies before a consumer's starting point is an open gap too, and some gaps can never be filled. So this
      # also asks for a gap to have been reported in the last six hours, be it before the first scrape.
      - alert: DualkafkaOpenGaps
        expr: |
          dualkafka_consumer_open_gaps > 0 and ignoring (topic) (
            increase(dualkafka_consumer_gaps_total[6h]) > 0
            or (dualkafka_consumer_gaps_total > 0 unless dualkafka_consumer_gaps_total offset 6h)
          )
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has gone on without some records of {{ $labels.topic }}, and they have not come since."
          runbook: docs/runbook.md#dualkafkaopengaps

      - alert: DualkafkaLateRecordsDropped
        expr: increase(dualkafka_consumer_dropped_records_total{reason="late"}[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has dropped records that came late."
          runbook: docs/runbook.md#dualkafkalaterecordsdropped

      # The lag in a cluster that is down stands still, whatever the consumer does.
      - alert: DualkafkaConsumerLag
        expr: max without (cluster) (dualkafka_consumer_lag_records and ignoring (topic) dualkafka_consumer_cluster_up == 1) > 10000
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is {{ $value | humanize }} records behind in {{ $labels.topic }}."
          runbook: docs/runbook.md#dualkafkaconsumerlag

      - alert: DualkafkaFrequentRebalances
        expr: increase(dualkafka_consumer_rebalances_total[10m]) > 5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The group of {{ $labels.instance }} keeps rebalancing."
          runbook: docs/runbook.md#dualkafkafrequentrebalances

      - alert: DualkafkaPartitionsLost
        expr: increase(dualkafka_consumer_lost_partitions_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} lost partitions without handing them over, so records may have been repeated."
          runbook: docs/runbook.md#dualkafkapartitionslost

      - alert: DualkafkaUnownedPartitions
        expr: dualkafka_consumer_unowned_partitions > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "No member of the group of {{ $labels.instance }} reads {{ $value }} of its partitions."
          runbook: docs/runbook.md#dualkafkaunownedpartitions

      - alert: DualkafkaRecordsUnread
        expr: increase(dualkafka_consumer_unread_offsets_total[15m]) > 0 or (dualkafka_consumer_unread_offsets_total > 0 unless dualkafka_consumer_unread_offsets_total offset 15m)
        labels: { severity: warning }
        annotations:
          summary: "Cluster {{ $labels.cluster }} lost records to {{ $labels.reason }} before {{ $labels.instance }} read them."
          runbook: docs/runbook.md#dualkafkarecordsunread

  - name: dualkafka-watch
    rules:
      # Under traffic there always are a few, for a few milliseconds each.
      - alert: DualkafkaRecordsWithOneCopy
        expr: dualkafka_watch_single_copy_records > 0 and dualkafka_watch_single_copy_age_seconds > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Cluster {{ $labels.cluster }} lacks {{ $value | humanize }} records of {{ $labels.topic }} that the other has."
          runbook: docs/runbook.md#dualkafkarecordswithonecopy

      - alert: DualkafkaWatchGaveUp
        expr: increase(dualkafka_watch_given_up_records_total[15m]) > 0 or (dualkafka_watch_given_up_records_total > 0 unless dualkafka_watch_given_up_records_total offset 15m)
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} will not copy some records to cluster {{ $labels.cluster }}: {{ $labels.reason }}."
          runbook: docs/runbook.md#dualkafkawatchgaveup

      # A watch that has never reached a cluster may know of no topic.
      - alert: DualkafkaWatchBehind
        expr: max without (topic) (dualkafka_watch_lag_seconds) > 300 or dualkafka_watch_cluster_up == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot read cluster {{ $labels.cluster }} to its end, so its counts are out of date."
          runbook: docs/runbook.md#dualkafkawatchbehind

  - name: dualkafka-gateway
    rules:
      # A restart alone gets a refusal or two, from readers whose offsets went with the old process.
      - alert: DualkafkaGatewayRefusing
        expr: increase(dualkafka_gateway_refusals_total[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The gateway {{ $labels.instance }} keeps refusing what its clients ask."
          runbook: docs/runbook.md#dualkafkagatewayrefusing

      - alert: DualkafkaGatewayAwaitsCommits
        expr: dualkafka_gateway_starved_partitions > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The gateway {{ $labels.instance }} holds back {{ $value }} partitions until their clients commit."
          runbook: docs/runbook.md#dualkafkagatewayawaitscommits
