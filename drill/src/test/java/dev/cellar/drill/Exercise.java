package dev.cellar.drill;

import dev.cellar.client.CellarClient;
import java.util.List;
import java.util.Optional;

/** Clients that use one part of Cellar while faults strike, and the check of what they saw. */
interface Exercise {
  /** Creates what the exercise needs, on a healthy cluster that has no load yet. */
  void prepare(CellarClient client, DrillContext stage);

  /** The datastore that faults may split and move, if it has one. */
  default Optional<String> movable() {
    return Optional.empty();
  }

  void start();

  /** Whether the checks would have enough to look at. On a slow machine that takes longer. */
  default boolean hasDoneEnough() {
    return true;
  }

  /** Returns once no client of the exercise is at work. */
  void stop();

  /** The violations. Called once, when the faults are healed and the cluster has settled. */
  List<String> verify();

  /** One line on how much was done. */
  String summary();
}
