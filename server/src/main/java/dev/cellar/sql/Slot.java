package dev.cellar.sql;

import dev.cellar.model.CellVersion;

/** Where one version is stored, and what it weighs. */
public record Slot(long partition, long position, int weight) {
  public static Slot of(CellVersion cell) {
    return new Slot(cell.partition(), cell.position(), cell.weight());
  }
}
