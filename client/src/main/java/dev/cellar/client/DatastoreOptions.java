package dev.cellar.client;

import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The settings to give a datastore. Start from {@link #NONE}; the cluster checks the values. */
public final class DatastoreOptions {
  public static final DatastoreOptions NONE = new DatastoreOptions(new LinkedHashMap<>());

  private final Map<String, @Nullable Object> settings;

  private DatastoreOptions(Map<String, @Nullable Object> settings) {
    this.settings = settings;
  }

  /** One of {@code hash}, {@code range} and {@code lookup}. */
  public DatastoreOptions partitioning(String partitioning) {
    return set("partitioning", partitioning);
  }

  public DatastoreOptions partitions(int partitions) {
    return set("partitions", partitions);
  }

  /** Rows whose keys agree up to this text stay together, and can share an atomic batch. */
  public DatastoreOptions shardKeyDelimiter(String delimiter) {
    return set("shardKeyDelimiter", delimiter);
  }

  /** A size such as {@code 512MiB}, or {@code off}. */
  public DatastoreOptions splitSize(String size) {
    return set("splitSize", size);
  }

  /** A duration such as {@code 7d}, or null for no limit. */
  public DatastoreOptions ttl(@Nullable String ttl) {
    return set("ttl", ttl);
  }

  /** How many versions of a cell to keep, or null for all. */
  public DatastoreOptions keepVersions(@Nullable Integer versions) {
    return set("keepVersions", versions);
  }

  /** How long to keep a version once it has been replaced, such as {@code 7d}; null for ever. */
  public DatastoreOptions keepFor(@Nullable String duration) {
    return set("keepFor", duration);
  }

  /** No leader: {@code n} replicas, of which a read needs {@code r} and a write {@code w}. */
  public DatastoreOptions leaderless(int n, int r, int w) {
    return set("mode", "leaderless").set("n", n).set("r", r).set("w", w);
  }

  /** Any setting, by its name in the HTTP API. */
  public DatastoreOptions set(String name, @Nullable Object value) {
    Map<String, @Nullable Object> more = new LinkedHashMap<>(settings);
    more.put(name, value);
    return new DatastoreOptions(more);
  }

  public Json toJson() {
    return Json.from(settings);
  }
}
