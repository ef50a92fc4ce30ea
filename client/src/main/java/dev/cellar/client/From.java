package dev.cellar.client;

import java.time.Instant;

/**
 * Where a feed or a group begins. {@code text} is {@code start}, {@code now} or an RFC 3339 time.
 */
public record From(String text) {
  /** The oldest change that is retained. */
  public static final From START = new From("start");

  /** Only what is written from now on. */
  public static final From NOW = new From("now");

  /** Changes at or after this time. */
  public static From time(Instant time) {
    return new From(time.toString());
  }
}
