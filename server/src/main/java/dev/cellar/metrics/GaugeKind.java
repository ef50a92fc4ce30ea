package dev.cellar.metrics;

import dev.cellar.http.meters.Meters;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;

/** The gauges, which are all read afresh for each scrape. One that cannot be read is left out. */
enum GaugeKind {
  NODE("Always 1; the labels say which node this is"),
  FEATURE_LEVEL("The cluster's feature level, as this node knows it"),
  FEATURE_LEVEL_LOWEST("The lowest feature level that this node's version supports"),
  FEATURE_LEVEL_HIGHEST("The highest feature level that this node's version supports"),
  READY("1 if /ready answers 200"),
  CATALOG_LEADER("1 if this node leads the catalog, and so reports on the whole cluster"),
  DATABASE_UP("1 if this node's database answered a query in time"),
  DATABASE_STALLED("1 if one transaction has been running for over 5 s"),
  DATABASE_UNWRITTEN_BYTES("Changes that are applied, and safe in the log, but not yet in SQL"),
  PURGE_LAG_SECONDS(
      "How far purging trails in the shard that this node leads; 0 while it keeps up"),
  TRANSACTION_UNRESOLVED_SECONDS(
      "The age of the oldest overdue transaction in the shard that this node leads; 0 if none"),
  REPLICA_LEADER("1 if this node leads its shard"),
  REPLICA_TERM("The Raft term of the last applied entry"),
  REPLICA_APPLIED_INDEX("The last log entry that is applied"),
  REPLICA_DURABLE_INDEX("The last log entry that the database has committed"),
  CACHE_BYTES("The estimated size of the cache of latest cells"),
  LEADERLESS_BYTES("The size of this node's copies of a leaderless datastore"),
  LEADERLESS_HINTS("Writes that this node keeps for replicas that missed them"),
  LEADERLESS_UNFILLED_PARTITIONS("Partitions that this node has yet to copy"),

  CLUSTER_HEALTHY("1 if every shard has a leader and all its voters"),
  CLUSTER_NODES("Nodes in each state"),
  CLUSTER_MOVES("Moves in each phase"),
  CLUSTER_WARNINGS("Warnings of each code that status shows"),
  BACKUP_AGE_SECONDS("The time since the cut of the last good backup"),
  SHARD_HAS_LEADER("1 if the shard has a leader"),
  SHARD_PARTITIONS("The shard's partitions of users' datastores"),
  SHARD_BYTES("The size of those partitions"),
  GROUP_LAG_CHANGES("At least this many changes are not acknowledged"),
  GROUP_LAG_SECONDS("The age of the oldest change that is not acknowledged"),
  GROUP_DEAD_LETTERS("Changes that are parked"),
  GROUP_PAUSED("1 if the group is paused"),
  QUEUE_DEPTH("At least this many messages are not acknowledged"),
  QUEUE_LAG_SECONDS("The age of the oldest message that is not acknowledged"),
  QUEUE_DEAD_LETTERS("Messages that are parked"),
  QUEUE_PAUSED("1 if the queue is paused"),
  INDEX_READY("1 once the index is built"),
  INDEX_LAG_SECONDS("The age of the oldest change that a built index lacks");

  private final String description;

  GaugeKind(String description) {
    this.description = description;
  }

  MultiGauge register(MeterRegistry registry) {
    String name = "cellar." + Meters.word(this).replace('_', '.');
    return MultiGauge.builder(name).description(description).register(registry);
  }
}
