package dev.cellar.migration;

import java.io.IOException;

/**
 * One piece of the migration, which is safe to repeat and durable once it has returned.
 *
 * @param subject what it works on, in words for the operator
 */
record MigrationStep(String subject, Work work) {
  /** What the step does. */
  interface Work {
    void run() throws IOException;
  }
}
