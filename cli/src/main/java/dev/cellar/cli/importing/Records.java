package dev.cellar.cli.importing;

import java.io.IOException;
import java.util.List;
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

  /** Reads it again, after the survey. */
  void read(Consumer<Entry> sink) throws IOException;
}
