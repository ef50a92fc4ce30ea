# Example Prometheus alert rules for Cellar. They expect the cluster's scrape job to be named cellar.
# The thresholds are starting points. runbook.md says what to do about each warning code.
groups:
  - name: cellar-cluster
    rules:
      - alert: CellarCatalogHasNoLeader
        expr: max by (job) (cellar_catalog_leader) == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: The catalog has no leader, so nothing is repaired or moved. With credentials, clients stop after deadAfter. See no-catalog-leader in the runbook.
      # Without any metrics, no other rule of this group can fire.
      - alert: CellarCannotBeScraped
        expr: max by (job) (up{job="cellar"}) == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: No node answers the scrape. The cluster is down, or the scraper's token was revoked.
      - alert: CellarTokensAreSuspended
        expr: max by (job) (cellar_cluster_warnings{code="tokens-suspended"}) > 0
        labels: {severity: page}
        annotations:
          summary: The catalog was recovered, and API tokens are refused until you reinstate them. See tokens-suspended in the runbook.
      - alert: CellarShardHasNoLeader
        expr: max by (job, shard) (cellar_shard_has_leader) == 0
        for: 30s
        labels: {severity: page}
        annotations:
          summary: "Shard {{ $labels.shard }} refuses writes and strong reads. See no-leader in the runbook."
      - alert: CellarStaysUnhealthy
        expr: max by (job) (cellar_cluster_healthy) == 0
        for: 30m
        labels: {severity: page}
        annotations:
          summary: A shard has lacked a voter or a leader for half an hour. See under-replicated in the runbook.
      - alert: CellarWarning
        expr: max by (job, code) (cellar_cluster_warnings{code!="maintenance"}) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "cellar status warns of {{ $labels.code }}. See that in the runbook."
      - alert: CellarMovesKeepAborting
        expr: max by (job) (cellar_cluster_moves{phase="aborting"}) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Moves keep being aborted, or an abort cannot finish. cellar events says why.

  - name: cellar-backups
    rules:
      # This suits --every 5m. Allow for the time that a full copy of your data takes.
      - alert: CellarBackupIsOld
        expr: min by (job) (cellar_backup_age_seconds) > 3600
        for: 5m
        labels: {severity: page}
        annotations:
          summary: The last good backup is over an hour old. See CellarBackupIsOld in the runbook.
      - alert: CellarHasNoBackup
        expr: max by (job) (cellar_cluster_healthy) unless on (job) cellar_backup_age_seconds
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: The cluster has never been backed up. See CellarBackupIsOld in the runbook.

  - name: cellar-nodes
    rules:
      - alert: CellarNodeDown
        expr: up{job="cellar"} == 0
        for: 2m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. See node-suspect in the runbook."
      - alert: CellarNodeIsNotReady
        expr: cellar_ready == 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} hears from no leader of the catalog or of its shard. See no-catalog-leader in the runbook."
      - alert: CellarPurgingTrails
        expr: cellar_purge_lag_seconds > 300
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Purging of shard {{ $labels.shard }} is over five minutes behind. See purge-behind in the runbook."
      - alert: CellarTransactionIsUnresolved
        expr: max by (job, shard) (cellar_transaction_unresolved_seconds) > 15
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "A transaction keeps cells of shard {{ $labels.shard }} locked. See transaction-unresolved in the runbook."
      # The node itself still answers, so CellarNodeDown does not fire.
      - alert: CellarDatabaseDown
        expr: cellar_database_up == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "The database of {{ $labels.instance }} does not answer, or is no longer this node's. The node is replaced after deadAfter. See replica-stopped in the runbook."
      # A database that is full, or whose commits are not durable, still answers queries.
      - alert: CellarReplicaStopped
        expr: >-
          max by (job) (max_over_time(cellar_cluster_warnings{code="replica-stopped"}[1m])) > 0
          unless on (job) cellar_database_up == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: A node cannot store its shard's data, and is replaced after deadAfter. cellar status names it. See replica-stopped in the runbook.
      - alert: CellarDatabaseTrails
        expr: avg_over_time(cellar_database_unwritten_bytes[5m]) > 8 * 1024 * 1024 or cellar_database_stalled == 1
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "The database of {{ $labels.instance }} cannot keep up. The node stops applying its log while 10 to 24 MiB, by the size of its heap, wait to be written."
      - alert: CellarReplicaTrails
        expr: max by (job, shard) (cellar_replica_applied_index offset 2m) > on (job, shard) group_right cellar_replica_applied_index
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} is over two minutes behind shard {{ $labels.shard }}."
      - alert: CellarDiskFillsUp
        expr: disk_free_bytes{job="cellar"} / disk_total_bytes < 0.1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "The disk of the data directory of {{ $labels.instance }} is over 90% full."
      - alert: CellarCollectsGarbage
        expr: sum by (job, instance) (rate(jvm_gc_pause_seconds_sum{job="cellar"}[5m])) > 0.2
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} spends a fifth of its time in garbage collection pauses. Give it a larger heap."

  - name: cellar-requests
    rules:
      - alert: CellarRequestsFail
        expr: >-
          sum by (job) (rate(cellar_http_requests_total{route=~"/v1/.*", status=~"429|5.."}[5m]))
          / sum by (job) (rate(cellar_http_requests_total{route=~"/v1/.*"}[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Over 1% of requests fail.
      # A batch answers 200 even if its operations fail.
      - alert: CellarOperationsFail
        expr: >-
          sum by (job) (rate(cellar_operations_total{result="failed"}[5m]))
          / sum by (job) (rate(cellar_operations_total[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Over 1% of operations fail.
      - alert: CellarRequestsAreSlow
        expr: >-
          histogram_quantile(0.99, sum by (job, le)
          (rate(cellar_http_request_duration_seconds_bucket{route=~".*/(batch|.column.)"}[5m]))) > 0.5
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Over 1% of requests for cells take more than half a second.

  - name: cellar-consumers
    rules:
      - alert: CellarGroupTrails
        expr: max by (job, datastore, group) (cellar_group_lag_seconds unless cellar_group_paused == 1) > 300
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Group {{ $labels.group }} of {{ $labels.datastore }} is over five minutes behind, and holds back purging."
      - alert: CellarQueueTrails
        expr: max by (job, queue) (cellar_queue_lag_seconds unless cellar_queue_paused == 1) > 300
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Queue {{ $labels.queue }} is over five minutes behind."
      - alert: CellarDeadLetters
        expr: max by (job, datastore, group, queue) (cellar_group_dead_letters or cellar_queue_dead_letters) > 0
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.datastore }} {{ $labels.group }}{{ $labels.queue }} has dead letters, which hold back later changes to their keys."
      - alert: CellarIndexTrails
        expr: max by (job, datastore, index) (cellar_index_lag_seconds) > 5
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Index {{ $labels.index }} of {{ $labels.datastore }} is behind, so its strong queries are slow or fail."
