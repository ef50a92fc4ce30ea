package dev.cellar.drill;

import dev.cellar.drill.Fault.Kind;
import dev.cellar.drill.Fault.Lane;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;

/** Decides which faults strike when. */
final class Schedule {
  /** Some outages last longer than this, so that nodes are replaced and then come back. */
  static final Duration DEAD_AFTER = Duration.ofSeconds(10);

  /** The milliseconds between a lane's faults, and the most that one lasts. */
  private record Pace(Lane lane, int leastGap, int mostGap, int longest) {}

  private static final int SHORTEST = 1_500;
  private static final List<Pace> PACES =
      List.of(
          new Pace(Lane.OUTAGES, 3_000, 9_000, 16_000),
          new Pace(Lane.OUTAGES, 15_000, 50_000, 8_000),
          new Pace(Lane.COPIES, 5_000, 25_000, 4_000),
          new Pace(Lane.PARTITIONS, 500, 3_000, 2_000));

  private Schedule() {}

  /** The lanes. Every fault is due to be over within {@code length}. */
  static List<List<Fault>> of(long seed, Duration length, Set<Kind> kinds) {
    SplittableRandom random = new SplittableRandom(seed);
    return PACES.stream()
        .map(pace -> lane(pace, random.split(), length.toMillis(), kinds))
        .toList();
  }

  /** Kinds are dealt like cards, so that none comes twice before all have come. */
  private static List<Fault> lane(Pace pace, SplittableRandom random, long end, Set<Kind> kinds) {
    List<Kind> pack = kinds.stream().filter(kind -> kind.lane == pace.lane()).sorted().toList();
    List<Kind> left = new ArrayList<>();
    List<Fault> faults = new ArrayList<>();
    long at = random.nextInt(pace.leastGap());
    while (!pack.isEmpty() && at + SHORTEST <= end) {
      if (left.isEmpty()) {
        left.addAll(pack);
      }
      Kind kind = left.remove(random.nextInt(left.size()));
      long lasts = Math.min(random.nextInt(SHORTEST, pace.longest()), end - at);
      faults.add(
          new Fault(kind, Duration.ofMillis(at), Duration.ofMillis(lasts), random.nextLong()));
      at += lasts + random.nextInt(pace.leastGap(), pace.mostGap());
    }
    return faults;
  }
}
