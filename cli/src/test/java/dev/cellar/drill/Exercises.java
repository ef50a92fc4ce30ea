package dev.cellar.drill;

import java.util.List;

/** Everything that the drill's clients do: about 150 calls a second. */
final class Exercises {
  private Exercises() {}

  static List<Exercise> all() {
    return List.of(
        new Registers(),
        new Transfers(),
        new Consumers(),
        new Lookups(),
        new Carts(),
        new ReplicaTables());
  }

  /** The datastores that have leaders, and so can be split and moved. */
  static List<String> datastores() {
    return List.of(Registers.NAME, Transfers.NAME, Consumers.NAME, Lookups.NAME);
  }
}
