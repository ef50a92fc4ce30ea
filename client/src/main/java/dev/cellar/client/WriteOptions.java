package dev.cellar.client;

import dev.cellar.api.Limits;
import dev.cellar.api.Units;
import dev.cellar.client.internal.AttemptFailure;
import java.time.Duration;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The conditions and settings of a write. Start from {@link #NONE}.
 *
 * @param match a position, or {@code *} for any live version
 */
public record WriteOptions(
    @Nullable String match,
    boolean onlyIfAbsent,
    @Nullable Long version,
    @Nullable String ttl,
    @Nullable String idempotencyKey) {
  private static final Pattern MATCH = Pattern.compile("\\*|0|[1-9][0-9]{0,18}");

  private static final Pattern HEADER_VALUE =
      Pattern.compile("(?! )[ -~]{1," + Limits.MAX_REQUEST_ID_LENGTH + "}(?<! )");

  public static final WriteOptions NONE = new WriteOptions(null, false, null, null, null);

  public WriteOptions {
    require(MATCH, match, "ifMatch must be a position or *");
    if (ttl != null) {
      AttemptFailure.checking(() -> Units.DURATION.parse("ttl", ttl));
    }
    require(
        HEADER_VALUE,
        idempotencyKey,
        "an idempotency key must be 1 to 255 printable ASCII characters, with no space at an end");
    if (version != null && version < 1) {
      throw AttemptFailure.invalid("versions start at 1");
    }
    if (match != null && onlyIfAbsent) {
      throw AttemptFailure.invalid("a write cannot ask for both an existing and an absent cell");
    }
  }

  /** Writes only if the cell's latest version has this {@link Cell#position()}. */
  public WriteOptions ifMatch(long position) {
    return new WriteOptions(Long.toString(position), onlyIfAbsent, version, ttl, idempotencyKey);
  }

  public WriteOptions ifPresent() {
    return new WriteOptions("*", onlyIfAbsent, version, ttl, idempotencyKey);
  }

  /** Writes only if the cell was never written, is deleted or has expired. */
  public WriteOptions ifAbsent() {
    return new WriteOptions(match, true, version, ttl, idempotencyKey);
  }

  /** Names the version, which must be above the latest or repeat a stored one with its body. */
  public WriteOptions version(long version) {
    return new WriteOptions(match, onlyIfAbsent, version, ttl, idempotencyKey);
  }

  /** The cell's lifetime, in whole milliseconds. */
  public WriteOptions ttl(Duration ttl) {
    return ttl(Units.millis(ttl));
  }

  /** The cell's lifetime, such as {@code 30s} or {@code 7d}. */
  public WriteOptions ttl(@Nullable String ttl) {
    return new WriteOptions(match, onlyIfAbsent, version, ttl, idempotencyKey);
  }

  /** For 24 hours, the same write with the same key gives the first result and writes nothing. */
  public WriteOptions idempotencyKey(@Nullable String idempotencyKey) {
    return new WriteOptions(match, onlyIfAbsent, version, ttl, idempotencyKey);
  }

  private static void require(Pattern pattern, @Nullable String value, String rule) {
    if (value != null && !pattern.matcher(value).matches()) {
      throw AttemptFailure.invalid(rule);
    }
  }
}
