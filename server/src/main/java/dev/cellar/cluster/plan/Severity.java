package dev.cellar.cluster.plan;

import java.util.Locale;

/** How urgent a warning is, the worst first. These are the rows of the runbook's table. */
enum Severity {
  /** Some requests fail now. */
  CRITICAL,
  /** One more failure may stop a shard. */
  SERIOUS,
  /** Deal with it today. */
  WARNING,
  /** When there is time. */
  NOTICE;

  static Severity of(String code) {
    return switch (code) {
      case "lost-majority",
          "no-leader",
          "no-catalog-leader",
          "tokens-suspended",
          "group-stalled",
          "transaction-unresolved" ->
          CRITICAL;
      case "under-replicated",
          "catalog-under-replicated",
          "replica-stopped",
          "shard-log-damaged",
          "catalog-log-damaged",
          "node-suspect",
          "ring-incomplete",
          "unmapped-data" ->
          SERIOUS;
      case "no-rack-spread",
          "no-zone-spread",
          "hot-key",
          "huge-key",
          "maintenance",
          "upgrade-unfinished" ->
          NOTICE;
      default -> WARNING;
    };
  }

  String word() {
    return name().toLowerCase(Locale.ROOT);
  }
}
