package dev.cellar.cli.transfer.importing;

/** A value of a table and its line, as a message cites them. */
record Sighting(long line, String value) {
  @Override
  public String toString() {
    return "line " + line + " has " + CsvColumn.shortened(value);
  }
}
