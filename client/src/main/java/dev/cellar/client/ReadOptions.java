package dev.cellar.client;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Which version of a cell to get. Start from {@link #LATEST}. */
public record ReadOptions(Consistency consistency, @Nullable Long version, @Nullable Instant asOf) {
  public static final ReadOptions LATEST = new ReadOptions(Consistency.STRONG, null, null);
  public static final ReadOptions STALE = LATEST.consistency(Consistency.STALE);

  public ReadOptions consistency(Consistency consistency) {
    return new ReadOptions(consistency, version, asOf);
  }

  public ReadOptions version(@Nullable Long version) {
    return new ReadOptions(consistency, version, asOf);
  }

  public ReadOptions version(long version) {
    return version(Long.valueOf(version));
  }

  /** Asks for what was the latest version at that time. */
  public ReadOptions asOf(@Nullable Instant asOf) {
    return new ReadOptions(consistency, version, asOf);
  }
}
