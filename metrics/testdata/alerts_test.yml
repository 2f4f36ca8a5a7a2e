# Run with: promtool test rules metrics/testdata/alerts_test.yml
# Each check lists all that is firing. Only the instance "bad" ever should be.
rule_files: [../alerts.yml]
evaluation_interval: 1m

tests:
  - name: a cluster that is down, and one that blinked
    interval: 1m
    input_series:
      - { series: 'dualkafka_writer_cluster_state{instance="bad",cluster="b",state="down"}', values: 1x30 }
      - { series: 'dualkafka_writer_cluster_state{instance="good",cluster="b",state="down"}', values: 0x8 1 0x20 }
      - { series: 'dualkafka_writer_cluster_state{instance="good",cluster="a",state="healthy"}', values: 1x30 }
    promql_expr_test:
      - expr: &firing group by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples:
          - { labels: '{alertname="DualkafkaClusterDown",instance="bad"}', value: 1 }

  - name: a breaker that stays open while its state changes
    interval: 1m
    input_series:
      - { series: 'dualkafka_writer_cluster_state{instance="bad",cluster="a",state="stalled"}', values: 1 1 1 0 0 1 1 0 }
      - { series: 'dualkafka_writer_cluster_state{instance="bad",cluster="a",state="refilling"}', values: 0 0 0 1 1 0 0 0 }
    promql_expr_test:
      - { expr: *firing, eval_time: 4m, exp_samples: [] }
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="DualkafkaBreakerOpen",instance="bad"}', value: 1 }
      - { expr: *firing, eval_time: 7m, exp_samples: [] }

  - name: records only on disk grow old, and those of a healthy journal never do
    interval: 1m
    input_series:
      - { series: 'dualkafka_writer_only_on_disk_records{instance="bad"}', values: 100+100x20 }
      - { series: 'dualkafka_writer_only_on_disk_age_seconds{instance="bad"}', values: 0+60x20 }
      - { series: 'dualkafka_writer_only_on_disk_records{instance="good"}', values: 40x20 }
      - { series: 'dualkafka_writer_only_on_disk_age_seconds{instance="good"}', values: 0.01x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 1m, exp_samples: [] }
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - { labels: '{alertname="DualkafkaRecordsOnlyOnDisk",instance="bad"}', value: 1 }
      - expr: *firing
        eval_time: 13m
        exp_samples:
          - { labels: '{alertname="DualkafkaRecordsOnlyOnDisk",instance="bad"}', value: 1 }
          - { labels: '{alertname="DualkafkaRecordsOnlyOnDiskTooLong",instance="bad"}', value: 1 }

  - name: a writer goes with records on its disk, and another without
    interval: 1m
    input_series:
      - { series: 'dualkafka_writer_only_on_disk_records{instance="bad"}', values: 0 5 stale }
      - { series: 'dualkafka_writer_only_on_disk_age_seconds{instance="bad"}', values: 0 20 stale }
      - { series: 'dualkafka_writer_dead_letters{instance="bad"}', values: 0 0 stale }
      - { series: 'dualkafka_writer_only_on_disk_records{instance="good"}', values: 5 0 stale }
      - { series: 'dualkafka_writer_only_on_disk_age_seconds{instance="good"}', values: 20 0 stale }
    promql_expr_test:
      - { expr: *firing, eval_time: 5m, exp_samples: [] }
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - { labels: '{alertname="DualkafkaWriterGoneWithRecords",instance="bad"}', value: 1 }

  - name: a writer goes with dead letters
    interval: 1m
    input_series:
      - { series: 'dualkafka_writer_only_on_disk_records{instance="bad"}', values: 0 0 0 stale }
      - { series: 'dualkafka_writer_dead_letters{instance="bad"}', values: 0 2 2 stale }
    promql_expr_test:
      - { expr: *firing, eval_time: 0m, exp_samples: [] }
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - { labels: '{alertname="DualkafkaDeadLetters",instance="bad"}', value: 1 }
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - { labels: '{alertname="DualkafkaWriterGoneWithRecords",instance="bad"}', value: 1 }

  - name: records set aside wait for a replay
    interval: 1m
    input_series:
      - { series: 'dualkafka_writer_set_aside_records{instance="bad",cluster="b"}', values: 7x20 0 }
    promql_expr_test:
      - { expr: *firing, eval_time: 14m, exp_samples: [] }
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - { labels: '{alertname="DualkafkaRecordsSetAside",instance="bad"}', value: 1 }
      - { expr: *firing, eval_time: 21m, exp_samples: [] }

  - name: the quota fills
    interval: 1m
    input_series:
      - { series: 'dualkafka_writer_disk_limit_bytes{instance="bad"}', values: 100x20 }
      - { series: 'dualkafka_writer_disk_room_bytes{instance="bad"}', values: 50 30 19 10 5 0 0 0 }
      - { series: 'dualkafka_writer_disk_working{instance="bad"}', values: 1 1 1 1 1 0 0 0 }
    promql_expr_test:
      - { expr: *firing, eval_time: 3m, exp_samples: [] }
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - { labels: '{alertname="DualkafkaDiskRoomLow",instance="bad"}', value: 1 }
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="DualkafkaDiskRoomLow",instance="bad"}', value: 1 }
          - { labels: '{alertname="DualkafkaFallbackStopped",instance="bad"}', value: 1 }

  - name: totals alert while they grow, and not for the past
    interval: 1m
    input_series:
      - { series: 'dualkafka_writer_given_up_records_total{instance="bad"}', values: 900x4 950x30 }
      - { series: 'dualkafka_writer_lost_records_total{instance="bad"}', values: 900x4 950x30 }
      - { series: 'dualkafka_writer_dropped_records_total{instance="bad"}', values: 0x4 1x30 }
      - { series: 'dualkafka_writer_refused_records_total{instance="bad",cluster="a"}', values: 0x4 1x30 }
      - { series: 'dualkafka_consumer_dropped_records_total{instance="bad",reason="late"}', values: 0x4 1x30 }
      - { series: 'dualkafka_consumer_dropped_records_total{instance="good",reason="unstamped"}', values: 0+9x34 }
      - { series: 'dualkafka_consumer_lost_partitions_total{instance="bad"}', values: 0x4 3x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 4m, exp_samples: [] }
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="DualkafkaRecordsGivenUp",instance="bad"}', value: 1 }
          - { labels: '{alertname="DualkafkaRecordsLost",instance="bad"}', value: 1 }
          - { labels: '{alertname="DualkafkaRecordsDropped",instance="bad"}', value: 1 }
          - { labels: '{alertname="DualkafkaRecordsRefused",instance="bad"}', value: 1 }
          - { labels: '{alertname="DualkafkaLateRecordsDropped",instance="bad"}', value: 1 }
          - { labels: '{alertname="DualkafkaPartitionsLost",instance="bad"}', value: 1 }
      - { expr: *firing, eval_time: 25m, exp_samples: [] }

  - name: a consumer loses one cluster, then both
    interval: 1m
    input_series:
      - { series: 'dualkafka_consumer_cluster_up{instance="bad",cluster="a"}', values: 1 0x10 }
      - { series: 'dualkafka_consumer_cluster_up{instance="bad",cluster="b"}', values: 1x4 0x6 }
    promql_expr_test:
      - { expr: *firing, eval_time: 1m, exp_samples: [] }
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - { labels: '{alertname="DualkafkaConsumerClusterDown",instance="bad"}', value: 1 }
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - { labels: '{alertname="DualkafkaConsumerClusterDown",instance="bad"}', value: 1 }
          - { labels: '{alertname="DualkafkaConsumerCutOff",instance="bad"}', value: 1 }

  - name: a gap that stays open, one that is filled, and one that is only a starting point
    interval: 1m
    input_series:
      - { series: 'dualkafka_consumer_open_gaps{instance="bad",topic="orders"}', values: 1x400 }
      - { series: 'dualkafka_consumer_gaps_total{instance="bad"}', values: 1x400 }
      - { series: 'dualkafka_consumer_gaps_total{instance="good"}', values: 1x20 }
      - { series: 'dualkafka_consumer_open_gaps{instance="latest",topic="orders"}', values: 1x20 }
      - { series: 'dualkafka_consumer_gaps_total{instance="latest"}', values: 0x20 }
      - { series: 'dualkafka_consumer_open_gaps{instance="good",topic="orders"}', values: 1x5 0x15 }
    promql_expr_test:
      - { expr: *firing, eval_time: 9m, exp_samples: [] }
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - { labels: '{alertname="DualkafkaOpenGaps",instance="bad"}', value: 1 }
      - { expr: *firing, eval_time: 6h5m, exp_samples: [] }

  - name: lag counts only in a cluster that is up
    interval: 1m
    input_series:
      - { series: 'dualkafka_consumer_cluster_up{instance="bad",cluster="a"}', values: 1x30 }
      - { series: 'dualkafka_consumer_cluster_up{instance="bad",cluster="b"}', values: 0x30 }
      - { series: 'dualkafka_consumer_lag_records{instance="bad",cluster="a",topic="orders"}', values: 0x14 20000x15 }
      - { series: 'dualkafka_consumer_lag_records{instance="bad",cluster="b",topic="orders"}', values: 50000x30 }
    promql_expr_test:
      - expr: *firing
        eval_time: 14m
        exp_samples:
          - { labels: '{alertname="DualkafkaConsumerClusterDown",instance="bad"}', value: 1 }
      - expr: *firing
        eval_time: 26m
        exp_samples:
          - { labels: '{alertname="DualkafkaConsumerClusterDown",instance="bad"}', value: 1 }
          - { labels: '{alertname="DualkafkaConsumerLag",instance="bad"}', value: 1 }

  - name: a group that keeps rebalancing, and one that was deployed
    interval: 1m
    input_series:
      - { series: 'dualkafka_consumer_rebalances_total{instance="bad"}', values: 0+1x40 }
      - { series: 'dualkafka_consumer_rebalances_total{instance="good"}', values: 0 10 20x38 }
    promql_expr_test:
      - { expr: *firing, eval_time: 15m, exp_samples: [] }
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - { labels: '{alertname="DualkafkaFrequentRebalances",instance="bad"}', value: 1 }

  - name: a partition that nobody reads, and records that were gone before the first scrape
    interval: 1m
    input_series:
      - { series: 'dualkafka_consumer_unowned_partitions{instance="bad"}', values: 0 2x4 0x20 }
      - { series: 'dualkafka_consumer_unread_offsets_total{instance="bad",cluster="a",reason="retention"}', values: 100x25 }
      - { series: 'dualkafka_consumer_unread_offsets_total{instance="good",cluster="a",reason="retention"}', values: 0x25 }
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - { labels: '{alertname="DualkafkaUnownedPartitions",instance="bad"}', value: 1 }
          - { labels: '{alertname="DualkafkaRecordsUnread",instance="bad"}', value: 1 }
      - { expr: *firing, eval_time: 20m, exp_samples: [] }

  - name: records that stay with one copy, those in flight, and old ones that are mended
    interval: 1m
    input_series:
      - { series: 'dualkafka_watch_single_copy_records{instance="bad",cluster="b",topic="t"}', values: 500x15 0x5 }
      - { series: 'dualkafka_watch_single_copy_age_seconds{instance="bad",cluster="b",topic="t"}', values: 0+60x15 0x5 }
      - { series: 'dualkafka_watch_single_copy_records{instance="good",cluster="a",topic="t"}', values: 20x21 }
      - { series: 'dualkafka_watch_single_copy_age_seconds{instance="good",cluster="a",topic="t"}', values: 0.5x21 }
      - { series: 'dualkafka_watch_single_copy_records{instance="good",cluster="b",topic="t"}', values: 0x8 90 90 0x10 }
      - { series: 'dualkafka_watch_single_copy_age_seconds{instance="good",cluster="b",topic="t"}', values: 0x8 9000 9060 0x10 }
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - { labels: '{alertname="DualkafkaRecordsWithOneCopy",instance="bad"}', value: 1 }
      - { expr: *firing, eval_time: 17m, exp_samples: [] }

  - name: a watch that gives records up, and falls behind in one topic
    interval: 1m
    input_series:
      - { series: 'dualkafka_watch_given_up_records_total{instance="bad",cluster="b",reason="refused"}', values: 0 0 3x30 }
      - { series: 'dualkafka_watch_given_up_records_total{instance="good",cluster="b",reason="refused"}', values: 0x32 }
      - { series: 'dualkafka_watch_lag_seconds{instance="bad",cluster="a",topic="t"}', values: 0+60x32 }
      - { series: 'dualkafka_watch_lag_seconds{instance="bad",cluster="a",topic="u"}', values: 1x32 }
      - { series: 'dualkafka_watch_lag_seconds{instance="good",cluster="a",topic="t"}', values: 1x32 }
      - { series: 'dualkafka_watch_cluster_up{instance="good",cluster="a"}', values: 1x17 0 0 0 1x10 }
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="DualkafkaWatchGaveUp",instance="bad"}', value: 1 }
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="DualkafkaWatchBehind",instance="bad"}', value: 1 }

  - name: a gateway that refuses and waits for commits, and one that did each for a moment
    interval: 1m
    input_series:
      - { series: 'dualkafka_gateway_refusals_total{instance="bad"}', values: 0+3x20 60x10 }
      - { series: 'dualkafka_gateway_refusals_total{instance="good"}', values: 0x12 2x18 }
      - { series: 'dualkafka_gateway_starved_partitions{instance="bad"}', values: 4x20 0x10 }
      - { series: 'dualkafka_gateway_starved_partitions{instance="good"}', values: 0x13 4 4 4 0x14 }
    promql_expr_test:
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - { labels: '{alertname="DualkafkaGatewayRefusing",instance="bad"}', value: 1 }
          - { labels: '{alertname="DualkafkaGatewayAwaitsCommits",instance="bad"}', value: 1 }
      - { expr: *firing, eval_time: 28m, exp_samples: [] }
