package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.transfer.ExportMark;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What the marks on an export's lines tell about it. Exports of version 0.1.0 have none. */
final class ExportSurvey {
  private static final int WITNESSES = 20;

  private final List<Witness> witnesses = new ArrayList<>();
  private @Nullable String settings;
  private long marked;
  private long firsts;
  private long lasts;
  private long promised;
  private long highest;
  private long highestLast;
  private boolean anyImmortal;
  private boolean selected;

  /** A version that the exported datastore has, and no other. */
  record Witness(String datastore, String row, String column, long version, long position) {}

  void observe(ParsedRecord.Good cell) {
    ExportMark mark = cell.origin().mark();
    if (mark == null) {
      return;
    }
    marked++;
    selected |= mark.selected();
    highest = Math.max(highest, mark.line());
    highestLast = Math.max(highestLast, mark.last() ? mark.line() : 0);
    firsts += mark.line() == 1 ? 1 : 0;
    lasts += mark.last() ? 1 : 0;
    promised += mark.last() ? mark.line() : 0;
    settings = settings == null ? mark.settings() : settings;
    anyImmortal |= cell.origin().expires() == null;
    if (mark.of() != null && cell.origin().version() > 0 && witnesses.size() < WITNESSES) {
      witnesses.add(
          new Witness(
              mark.of(), cell.row(), cell.column(), cell.origin().version(), mark.position()));
    }
  }

  /** Only the last line shows that an export ended, also when a filter has left gaps. */
  Optional<String> cut(long records) {
    if (records == 0) {
      return Optional.of("this is empty, so the export failed or had no cells");
    }
    return firsts > lasts || highest > highestLast
        ? Optional.of("the export lacks its last line, so it failed, was cut short or was filtered")
        : Optional.empty();
  }

  Optional<String> remark() {
    return marked == promised
        ? Optional.empty()
        : Optional.of(
            "this is only part of an export"
                + (settings == null ? ", without the datastore's settings" : ""));
  }

  /** The exported datastore's settings, as JSON. */
  Optional<String> settings() {
    return Optional.ofNullable(settings);
  }

  /** Whether a cell has no lifetime, though its datastore may have come to have one. */
  boolean anyImmortal() {
    return anyImmortal;
  }

  /** Whether a body has only the fields of a {@code --select}. */
  boolean selected() {
    return selected;
  }

  List<Witness> witnesses() {
    return witnesses;
  }
}
