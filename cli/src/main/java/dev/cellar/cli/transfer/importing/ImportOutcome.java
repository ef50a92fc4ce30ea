package dev.cellar.cli.transfer.importing;

/** What became of one record. */
enum ImportOutcome {
  IMPORTED("imported", "imported", false),
  OVERWRITTEN("overwritten", "overwritten", false),
  UNCHANGED("unchanged", "unchanged", false),
  /** This very body was stored once, and the cell was changed or deleted since. */
  NEWER("newer", "changed since an earlier import and left", false),
  /** The cell is no longer at the version that the line was exported from. */
  MOVED_ON("movedOn", "changed since the export and left", true),
  EXPIRED("expired", "expired since the export", false),
  HEADER("headers", "repeating the header", false),
  DIFFERS("differing", "stored with another body and left", true),
  DUPLICATE("duplicates", "repeated exactly", false),
  REPEATED_KEY("repeatedKeys", "repeating a key with another body and left out", true),
  BAD("bad", "bad and left out", true);

  final String jsonName;
  final String words;

  /** Whether the record's data never reached the datastore, which fails the command. */
  final boolean leavesDataOut;

  ImportOutcome(String jsonName, String words, boolean leavesDataOut) {
    this.jsonName = jsonName;
    this.words = words;
    this.leavesDataOut = leavesDataOut;
  }
}
