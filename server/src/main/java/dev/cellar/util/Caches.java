package dev.cellar.util;

import com.github.benmanes.caffeine.cache.Caffeine;
import java.time.Duration;
import java.util.Map;

/** Bounded maps for what matters only briefly. */
public final class Caches {
  private Caches() {}

  /** A concurrent map of up to 100,000 entries, each kept for so long after its last write. */
  public static <K, V> Map<K, V> expiring(long seconds) {
    return Caffeine.newBuilder()
        .maximumSize(100_000)
        .expireAfterWrite(Duration.ofSeconds(seconds))
        .executor(Runnable::run)
        .<K, V>build()
        .asMap();
  }
}
