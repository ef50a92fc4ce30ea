package dev.cellar.shard.scan;

import dev.cellar.model.CellVersion;
import java.util.function.UnaryOperator;

/** Takes the live cells that a walk meets. */
public interface CellSink {
  /**
   * Returns false if there is no room for the cell, and the walk then stops before it.
   *
   * @param load gives the cell with its body, which costs a query if that is large
   */
  boolean offer(CellVersion cell, UnaryOperator<CellVersion> load);

  /** About how many more cells it wants to be offered. */
  int appetite();
}
