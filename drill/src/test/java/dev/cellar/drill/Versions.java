package dev.cellar.drill;

import dev.cellar.client.Cell;
import dev.cellar.client.Change;
import dev.cellar.history.Version;

/** What the client returns, as the checkers take it. */
final class Versions {
  private Versions() {}

  static Version of(Cell cell) {
    return new Version(
        Version.cell(cell.row(), cell.column()),
        cell.version(),
        cell.deleted() ? null : cell.body().text());
  }

  static Version of(Change change) {
    return new Version(
        Version.cell(change.row(), change.column()),
        change.version(),
        change.deleted() ? null : change.body().text());
  }
}
