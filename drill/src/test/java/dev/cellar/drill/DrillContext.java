package dev.cellar.drill;

import dev.cellar.testkit.Cluster;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** What an exercise may know of the drill that runs it. */
interface DrillContext {
  long seed();

  /** Where histories are written. */
  Path folder();

  /** How long faults strike. */
  Duration length();

  /** The clients slow down by this, since all shards share the processors of one machine. */
  int shards();

  Cluster cluster();

  /** The words that stand for {@code cellar}, with any planted bugs. */
  List<String> cellar();

  /** The addresses at which clients reach the nodes that are meant to exist. Any thread may ask. */
  List<String> addresses();
}
