# promtool test rules alerts_test.yml
# For an hour, instance "bad" has every fault and instance "good" has none.
rule_files: [alerts.yml]
tests:
  - interval: 15s
    input_series:
      - {series: 'up{job="brock", instance="bad"}', values: 0x240}
      - {series: 'up{job="brock", instance="good"}', values: 1x240}
      - {series: 'brock_ready{job="brock", instance="bad"}', values: 0x240}
      - {series: 'brock_ready{job="brock", instance="good"}', values: 1x240}
      - {series: 'brock_writable{job="brock", instance="bad"}', values: 0x240}
      - {series: 'brock_writable{job="brock", instance="good"}', values: 1x240}
      - {series: 'brock_replicas_damaged{job="brock", instance="bad"}', values: 1x240}
      - {series: 'brock_replicas_damaged{job="brock", instance="good"}', values: 0x240}
      - {series: 'brock_scrub_findings_total{job="brock", instance="bad"}', values: 0x200 1x40}
      - {series: 'brock_scrub_findings_total{job="brock", instance="good"}', values: 0x240}
      - {series: 'brock_scrub_overdue{job="brock", instance="bad"}', values: 1x240}
      - {series: 'brock_scrub_overdue{job="brock", instance="good"}', values: 0x240}
      - {series: 'brock_partitions_leaderless{job="brock", instance="bad"}', values: 1x240}
      - {series: 'brock_partitions_leaderless{job="brock", instance="good"}', values: 0x240}
      - {series: 'brock_partitions_under_replicated{job="brock", instance="bad"}', values: 1x240}
      - {series: 'brock_partitions_under_replicated{job="brock", instance="good"}', values: 0x240}
      - {series: 'http_server_request_duration_seconds_count{job="brock", instance="bad", http_response_status_code="200"}', values: 0+1000x240}
      - {series: 'http_server_request_duration_seconds_count{job="brock", instance="good", http_response_status_code="200"}', values: 0+1000x240}
      - {series: 'http_server_request_duration_seconds_count{job="brock", instance="bad", http_response_status_code="503"}', values: 0+50x240}
      - {series: 'http_server_request_duration_seconds_count{job="brock", instance="good", http_response_status_code="503"}', values: 0+1x240}
      - {series: 'brock_disk_free_bytes{job="brock", instance="bad"}', values: 500000-1000x240}
      - {series: 'brock_disk_free_bytes{job="brock", instance="good"}', values: 500000-10x240}
      - {series: 'brock_sync_duration_seconds_bucket{job="brock", instance="bad", le="0.25"}', values: 0+90x240}
      - {series: 'brock_sync_duration_seconds_bucket{job="brock", instance="good", le="0.25"}', values: 0+100x240}
      - {series: 'brock_sync_duration_seconds_bucket{job="brock", instance="bad", le="1"}', values: 0+100x240}
      - {series: 'brock_sync_duration_seconds_bucket{job="brock", instance="good", le="1"}', values: 0+100x240}
      - {series: 'brock_sync_duration_seconds_bucket{job="brock", instance="bad", le="+Inf"}', values: 0+100x240}
      - {series: 'brock_sync_duration_seconds_bucket{job="brock", instance="good", le="+Inf"}', values: 0+100x240}
      - {series: 'brock_elections_total{job="brock", instance="bad"}', values: 0+1x240}
      - {series: 'brock_elections_total{job="brock", instance="good"}', values: 0x200 500x40}
      - {series: 'brock_hook_deliveries_total{job="brock", instance="bad", hook="bad", outcome="bad_signature"}', values: 0+1x240}
      - {series: 'brock_hook_deliveries_total{job="brock", instance="good", hook="good", outcome="bad_signature"}', values: 0+1x240}
      - {series: 'brock_hook_deliveries_total{job="brock", instance="good", hook="good", outcome="stored"}', values: 0+1x240}
      - {series: 'brock_push_requests_total{job="brock", instance="bad", queue="bad", outcome="down"}', values: 0+1x240}
      - {series: 'brock_push_requests_total{job="brock", instance="good", queue="good", outcome="failed"}', values: 0+1x240}
      - {series: 'brock_push_requests_total{job="brock", instance="good", queue="good", outcome="delivered"}', values: 0+1x240}
      - {series: 'brock_group_lag{job="brock", instance="bad", group="bad", topic="bad"}', values: 0+100x240}
      - {series: 'brock_group_lag{job="brock", instance="good", group="good", topic="good"}', values: 90000-100x240}
      - {series: 'brock_group_rebalances_total{job="brock", instance="bad", group="bad"}', values: 0+1x240}
      - {series: 'brock_group_rebalances_total{job="brock", instance="good", group="good"}', values: 0x200 30x40}
      - {series: 'brock_queue_troubled{job="brock", instance="bad", queue="bad"}', values: 1x240}
      - {series: 'brock_queue_troubled{job="brock", instance="good", queue="good"}', values: 0x240}
      - {series: 'brock_queue_oldest_seconds{job="brock", instance="bad", queue="bad"}', values: 0+15x240}
      - {series: 'brock_queue_oldest_seconds{job="brock", instance="good", queue="good"}', values: 0+15x240}
      - {series: 'brock_queue_paused{job="brock", instance="good", queue="good"}', values: 1x240}
      - {series: 'brock_queue_outcomes_total{job="brock", instance="bad", queue="bad", outcome="dead"}', values: 0+1x240}
      - {series: 'brock_queue_outcomes_total{job="brock", instance="good", queue="good", outcome="failed"}', values: 0+1x240}
      - {series: 'brock_topic_skewed{job="brock", instance="bad", topic="bad"}', values: 1x240}
      - {series: 'brock_topic_skewed{job="brock", instance="good", topic="good"}', values: 0x240}
    promql_expr_test:
      - expr: count by (alertname, instance, group, topic, hook, queue) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="BrockDown", instance="bad"}', value: 1}
          - {labels: '{alertname="BrockNotReady", instance="bad"}', value: 1}
          - {labels: '{alertname="BrockRefusingRecords", instance="bad"}', value: 1}
          - {labels: '{alertname="BrockDataDamaged", instance="bad"}', value: 1}
          - {labels: '{alertname="BrockPartitionsLeaderless", instance="bad"}', value: 1}
          - {labels: '{alertname="BrockServerErrors", instance="bad"}', value: 1}
          - {labels: '{alertname="BrockUnderReplicated", instance="bad"}', value: 1}
          - {labels: '{alertname="BrockScrubFoundDamage", instance="bad"}', value: 1}
          - {labels: '{alertname="BrockScrubOverdue", instance="bad"}', value: 1}
          - {labels: '{alertname="BrockDiskFilling", instance="bad"}', value: 1}
          - {labels: '{alertname="BrockSlowDisk", instance="bad"}', value: 1}
          - {labels: '{alertname="BrockFrequentElections", instance="bad"}', value: 1}
          - {labels: '{alertname="BrockHookRefusing", hook="bad"}', value: 1}
          - {labels: '{alertname="BrockPushFailing", queue="bad"}', value: 1}
          - {labels: '{alertname="BrockGroupFallingBehind", group="bad", topic="bad"}', value: 1}
          - {labels: '{alertname="BrockGroupUnstable", group="bad"}', value: 1}
          - {labels: '{alertname="BrockQueueHeldUp", queue="bad"}', value: 1}
          - {labels: '{alertname="BrockQueueFallingBehind", queue="bad"}', value: 1}
          - {labels: '{alertname="BrockQueueLosingWork", queue="bad"}', value: 1}
          - {labels: '{alertname="BrockHotPartition", topic="bad"}', value: 1}
