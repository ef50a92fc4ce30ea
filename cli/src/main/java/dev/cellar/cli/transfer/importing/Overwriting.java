package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.transfer.ExportMark;
import dev.cellar.client.Cell;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Which cells an import may replace.
 *
 * @param byVersion whether each cell must still have its line's version
 * @param source the datastore's name if the file is an export of it, whose cells must then still
 *     have their positions. Those tell more than versions, which start again after an erasure.
 */
record Overwriting(boolean allowed, boolean byVersion, @Nullable String source) {
  /** Whether the cell may be replaced only if it is unchanged since its export. */
  boolean guards(ParsedRecord.Good cell) {
    return byVersion || position(cell) != 0;
  }

  boolean lacksVersion(ParsedRecord.Good cell) {
    return byVersion && cell.origin().version() == 0;
  }

  boolean unchanged(ParsedRecord.Good cell, Optional<Cell> latest) {
    long position = position(cell);
    return latest
        .filter(it ->
            position != 0 ? it.position() == position : it.version() == cell.origin().version())
        .isPresent();
  }

  String explain(ParsedRecord.Good cell, Optional<Cell> latest) {
    return latest.map(it -> "has moved on to version " + it.version()).orElse("is gone")
        + " since version "
        + cell.origin().version()
        + " was exported, and is left so"
        + (byVersion ? "" : "; --no-if-unchanged replaces it");
  }

  private long position(ParsedRecord.Good cell) {
    ExportMark mark = cell.origin().mark();
    return mark != null && source != null && source.equals(mark.of()) ? mark.position() : 0;
  }
}
