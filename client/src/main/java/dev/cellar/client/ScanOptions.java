package dev.cellar.client;

import dev.cellar.api.Limits;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Which cells to list. Start from {@link #ALL}. The bounds are columns when one row is read and row
 * keys in a scan; a history takes only the consistency and the page size.
 */
public record ScanOptions(
    Consistency consistency,
    @Nullable String from,
    @Nullable String to,
    @Nullable Instant asOf,
    int pageSize) {
  public static final int MAX_PAGE_SIZE = Limits.MAX_PAGE_SIZE;

  /** A scan, a find and the feed take larger pages than other lists, which cut this down. */
  public static final int MAX_SCAN_PAGE_SIZE = Limits.MAX_SCAN_PAGE_SIZE;

  public static final ScanOptions ALL =
      new ScanOptions(Consistency.STRONG, null, null, null, MAX_SCAN_PAGE_SIZE);

  public ScanOptions consistency(Consistency consistency) {
    return new ScanOptions(consistency, from, to, asOf, pageSize);
  }

  /** The inclusive lower bound. */
  public ScanOptions from(@Nullable String from) {
    return new ScanOptions(consistency, from, to, asOf, pageSize);
  }

  /** The exclusive upper bound. */
  public ScanOptions to(@Nullable String to) {
    return new ScanOptions(consistency, from, to, asOf, pageSize);
  }

  public ScanOptions asOf(@Nullable Instant asOf) {
    return new ScanOptions(consistency, from, to, asOf, pageSize);
  }

  public ScanOptions pageSize(int pageSize) {
    return new ScanOptions(consistency, from, to, asOf, pageSize);
  }
}
