# Prometheus alert rules for the nodes of one cluster, scraped as the job "brock".
groups:
  - name: brock
    rules:
      - alert: BrockDown
        expr: up{job="brock"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. Check the process, and the scraper's token."

      - alert: BrockNotReady
        expr: brock_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot serve. Its /readyz says why."

      - alert: BrockRefusingRecords
        expr: brock_writable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses records. Free some disk, or look for damage in its log."

      - alert: BrockDataDamaged
        expr: brock_replicas_damaged > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} holds damaged data. Check its disk, and run brock verify."

      - alert: BrockPartitionsLeaderless
        expr: brock_partitions_leaderless > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has partitions with no leader. Bring back a majority of their replicas."

      - alert: BrockServerErrors
        expr: |
          sum by (job, instance) (rate(http_server_request_duration_seconds_count{job="brock", http_response_status_code=~"5.."}[5m]))
            / sum by (job, instance) (rate(http_server_request_duration_seconds_count{job="brock"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} fails more than 1% of requests. Read its log."

      - alert: BrockUnderReplicated
        expr: brock_partitions_under_replicated > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} leads partitions with a replica out of sync. One more failure may stop them."

      - alert: BrockScrubFoundDamage
        # A cluster may heal it before BrockDataDamaged fires.
        expr: increase(brock_scrub_findings_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} found damage in its files. Read its log, and check its disk."

      - alert: BrockScrubOverdue
        expr: brock_scrub_overdue == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has not checked all its data in two scrub intervals. Read its log, or raise --scrub-interval."

      - alert: BrockDiskFilling
        expr: predict_linear(brock_disk_free_bytes[1h], 4 * 3600) < 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} will fill its disk within 4 hours. Add space, or lower retention."

      - alert: BrockSlowDisk
        expr: histogram_quantile(0.99, rate(brock_sync_duration_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} takes over 250 ms for 1% of syncs, and every produce waits for one."

      - alert: BrockFrequentElections
        # Elections in at least a third of the last 30 minutes; a restart or a new topic is one burst.
        expr: count_over_time((increase(brock_elections_total[1m]) > 0)[30m:1m]) >= 10
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps holding elections. Check the network between nodes, and for stalls."

      - alert: BrockHookRefusing
        # Strangers' guesses do not count while the sender's own deliveries pass.
        expr: |
          sum by (job, hook) (rate(brock_hook_deliveries_total{outcome=~"bad_signature|failed"}[15m])) > 0
            unless sum by (job, hook) (rate(brock_hook_deliveries_total{outcome="stored"}[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Hook {{ $labels.hook }} refuses all its deliveries. Read the log, and check its secret and its topic."

      - alert: BrockPushFailing
        expr: |
          sum by (job, queue) (rate(brock_push_requests_total[15m])) > 0
            unless sum by (job, queue) (rate(brock_push_requests_total{outcome="delivered"}[15m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "No push of queue {{ $labels.queue }} gets through. Its last_error says why."

      - alert: BrockGroupFallingBehind
        # max hides a move of the group's coordinator.
        expr: |
          max by (job, group, topic) (brock_group_lag) > 1000
            and max by (job, group, topic) (brock_group_lag) > max by (job, group, topic) (brock_group_lag offset 10m)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Group {{ $labels.group }} is falling behind on {{ $labels.topic }}. Check its members, or add some."

      - alert: BrockGroupUnstable
        expr: sum by (job, group) (increase(brock_group_rebalances_total[10m])) > 20
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Group {{ $labels.group }} keeps rebalancing. Its members may be crashing or outlasting session_timeout."

      - alert: BrockTransactionOpenTooLong
        expr: max by (job, instance) (brock_transaction_oldest_seconds) > 600
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A Kafka transaction has held up its partitions' readers for 10 minutes. brock transaction list shows it."

      - alert: BrockQueueHeldUp
        expr: max by (job, queue) (brock_queue_troubled) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Queue {{ $labels.queue }} is held up. Its last_error in /v1/queues/{{ $labels.queue }} says why."

      - alert: BrockQueueFallingBehind
        expr: max by (job, queue) (brock_queue_oldest_seconds unless brock_queue_paused == 1) > 900
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A record of queue {{ $labels.queue }} has waited for over 15 minutes. Check its workers, or add some."

      - alert: BrockQueueLosingWork
        expr: sum by (job, queue) (increase(brock_queue_outcomes_total{outcome=~"dead|expired"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Queue {{ $labels.queue }} has new dead letters, or retention took records that it had not finished."

      - alert: BrockHotPartition
        expr: max by (job, topic) (brock_topic_skewed) == 1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "Topic {{ $labels.topic }} has a hot partition. /v1/topics/{{ $labels.topic }}/skew says why."
