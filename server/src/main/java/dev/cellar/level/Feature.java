package dev.cellar.level;

/**
 * Something that earlier builds cannot read or carry out, and the level from which it may be used.
 *
 * <p>To add one, give it the level after the last released one. Call {@code Catalog.require} where
 * a user asks for it, or {@code Catalog.has} where a node would use it unasked. A new field must be
 * nullable and stay null until then, as null fields are not encoded.
 */
public enum Feature {
  /** Everything in version 0.2.0. */
  BASELINE(1, "format 2");

  private final int level;
  private final String description;

  Feature(int level, String description) {
    this.level = level;
    this.description = description;
  }

  public int level() {
    return level;
  }

  /** What users call it, to begin a sentence that goes on with "needs". */
  public String description() {
    return description;
  }
}
