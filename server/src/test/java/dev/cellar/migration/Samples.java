package dev.cellar.migration;

import dev.cellar.format1.Format1;
import dev.cellar.util.Bytes;

/** Opens the conversions to tests that must be in the packages of the records. */
public final class Samples {
  private Samples() {}

  /** Converts a line of {@code format-1.properties}. */
  public static Bytes convert(String name, Bytes sample) {
    return switch (name) {
      case "digest", "fingerprint" -> sample;
      case "log-entry" -> EntryMigration.convert(sample);
      case "catalog-value" -> Format1.catalog(sample);
      case "identity" -> Format1.identity(sample);
      default -> Format1.stateRow(name, sample);
    };
  }
}
