package dev.cellar.drill;

import java.util.List;

/** Everything that the drill's clients do. */
final class Exercises {
  private Exercises() {}

  static List<Exercise> all() {
    return List.of();
  }

  /** The datastores that have leaders, and so can be split and moved. */
  static List<String> datastores() {
    return List.of();
  }
}
