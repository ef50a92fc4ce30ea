package dev.cellar.storage;

import dev.cellar.cell.Cell;

/** Where one version is stored, and what it weighs. */
public record Slot(long partition, long position, int weight) {
  public static Slot of(Cell cell) {
    return new Slot(cell.partition(), cell.position(), cell.weight());
  }
}
