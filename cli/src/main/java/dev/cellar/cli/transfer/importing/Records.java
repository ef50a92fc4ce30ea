package dev.cellar.cli.transfer.importing;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** A file of records. It is read twice, so that a file that is broken as a whole writes nothing. */
interface Records {
  /**
   * What the first reading found.
   *
   * @param count how many entries the second reading will give
   * @param remarks what the user should know about how the file is understood
   */
  record Survey(long count, List<String> remarks) {}

  /** Reads the whole file, and calls {@code progress} for each record. */
  Survey survey(Runnable progress) throws IOException;

  /**
   * Hears, after the survey, the types that fields have in the datastore. A source that infers its
   * types follows them or refuses. Gives further remarks.
   */
  default List<String> agreeWith(Map<String, FieldType> stored) {
    return List.of();
  }

  /** What the survey learned, if the source is an export. */
  default Optional<ExportSurvey> export() {
    return Optional.empty();
  }

  /** Reads it again, after the survey. */
  void read(Consumer<ParsedRecord> sink) throws IOException;

  /** Whether the source itself rules out repeated keys. The survey's count may then be a guess. */
  default boolean keysAreUnique() {
    return false;
  }

  /** What {@link ParsedRecord#line} counts. */
  default String unit() {
    return "line";
  }

  /** Hears what became of an entry. For those that were sent to be stored, it hears in order. */
  default void settled(Verdict verdict) {}
}
