package dev.cellar.drill;

import java.util.ArrayList;
import java.util.List;

/** Everything that the drill's clients do. But for the flood, it is about 370 calls a second. */
final class Exercises {
  private Exercises() {}

  static List<Exercise> all(boolean fullLoad) {
    List<Exercise> all =
        new ArrayList<>(
            List.of(
                new Registers(),
                new PlainWriters(),
                new Transfers(),
                new Payments(),
                new Emails(),
                new Patches(),
                new Counters(),
                new PastReads(),
                new Placements(Placements.RANGE),
                new Placements(Placements.LOOKUP),
                new LargeBodies(),
                new ConsumerExercise(),
                new Messages(),
                new Lookups(),
                new Carts(),
                new Sessions(),
                new Erasures(),
                new Purges(),
                new SdkTable(),
                new Backups()));
    if (fullLoad) {
      all.add(new Flood());
    }
    all.add(new ReplicaTables()); // Last, since other checks write.
    return all;
  }
}
