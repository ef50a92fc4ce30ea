package dev.cellar.cli.transfer.mirror;

import org.jspecify.annotations.Nullable;

/**
 * A walk over a whole table, which makes its cells right without the log.
 *
 * @param after a row key, or in the last stage a cursor of Cellar's
 * @param again whether the table changed in an unknown way after this pass began
 */
record Pass(Stage stage, @Nullable String after, boolean again) {
  static final Pass COPY = new Pass(Stage.COPY, null, false);
  static final Pass COMPARE = new Pass(Stage.ROWS, null, false);

  enum Stage {
    /** Writes every row to a datastore that began empty. */
    COPY,
    /** Writes the rows whose cells differ. */
    ROWS,
    /** Deletes the cells that have no row. */
    CELLS
  }

  /** A pass under way runs to its end, or frequent doubts would keep it from the last rows. */
  static Pass doubted(@Nullable Pass pass) {
    return pass == null || (pass.after == null && pass.stage != Stage.CELLS)
        ? COMPARE
        : new Pass(pass.stage, pass.after, true);
  }

  /** What is left after a step that reached {@code cursor}, which is null at the stage's end. */
  @Nullable Pass advance(@Nullable String cursor) {
    if (cursor != null) {
      return new Pass(stage, cursor, again);
    }
    return stage == Stage.ROWS ? new Pass(Stage.CELLS, null, again) : again ? COMPARE : null;
  }
}
