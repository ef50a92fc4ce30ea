package dev.cellar.cli.transfer.importing;

/** What {@code --format} names. */
enum FileFormat {
  /** A table in which quotes enclose values. */
  CSV,
  /** A table in which quotes and backslashes are ordinary characters. */
  TSV,
  /** A table as MySQL dumps it, with backslash escapes. */
  MYSQL,
  /** JSON whose values are stored as they are. */
  JSON,
  /** The same, where each line stands alone. */
  JSONL,
  MONGODB,
  DYNAMODB;

  boolean isTable() {
    return this == CSV || this == TSV || this == MYSQL;
  }
}
