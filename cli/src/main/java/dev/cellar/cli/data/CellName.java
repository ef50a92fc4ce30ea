package dev.cellar.cli.data;

import picocli.CommandLine.Parameters;

/** The three arguments that name a cell. */
final class CellName {
  @Parameters(index = "0", paramLabel = "DATASTORE", description = "The datastore's name.")
  String datastore;

  @Parameters(
      index = "1",
      paramLabel = "ROW",
      description = "The row key. Put -- before the arguments if one starts with a dash.")
  String row;

  @Parameters(index = "2", paramLabel = "COLUMN", description = "The column, such as BASE.")
  String column;
}
