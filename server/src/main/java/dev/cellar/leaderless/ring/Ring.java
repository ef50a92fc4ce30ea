package dev.cellar.leaderless.ring;

import com.dynatrace.hash4j.hashing.Hashing;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Random;
import java.util.stream.Stream;

/**
 * A consistent-hash ring that is cut into one arc for each partition, where every node has one
 * virtual node in each arc. A node's places within the arcs are a shuffle of evenly spaced ones, so
 * it is near the start exactly as often as any other; independent points would leave that to luck.
 *
 * <p>The shuffle comes from the node's address, so one that replaces another there takes exactly
 * its partitions. Stored data depends on the hashes.
 */
public final class Ring {
  private record Point(long offset, RingMember member) {}

  private final List<RingMember> members;
  private final long racks;

  public Ring(List<RingMember> members) {
    this.members = members;
    racks = members.stream().map(RingMember::rack).distinct().count();
  }

  /** For each partition the first {@code n} nodes of its arc, one a rack while racks last. */
  List<List<RingMember>> place(long datastore, int partitions, int n) {
    List<long[]> offsets =
        members.stream().map(member -> offsets(member, datastore, partitions)).toList();
    List<List<RingMember>> placed = new ArrayList<>();
    for (int partition = 0; partition < partitions; partition++) {
      Queue<Point> arc = new PriorityQueue<>(Comparator.comparingLong(Point::offset));
      for (int i = 0; i < members.size(); i++) {
        arc.add(new Point(offsets.get(i)[partition], members.get(i)));
      }
      placed.add(first(arc, n));
    }
    return placed;
  }

  private List<RingMember> first(Queue<Point> arc, int n) {
    Map<String, RingMember> byRack = new LinkedHashMap<>();
    List<RingMember> met = new ArrayList<>();
    while (met.size() < Math.min(n, members.size()) || byRack.size() < Math.min(n, racks)) {
      RingMember next = arc.remove().member;
      met.add(next);
      byRack.putIfAbsent(next.rack(), next);
    }
    return Stream.concat(byRack.values().stream(), met.stream()).distinct().limit(n).toList();
  }

  /**
   * The low half only breaks ties. The algorithm of {@link Random} is fixed by its specification.
   */
  private static long[] offsets(RingMember member, long datastore, int partitions) {
    Random random =
        new Random(
            Hashing.xxh3_64()
                .hashStream()
                .putString(member.address())
                .putLong(datastore)
                .getAsLong());
    long[] offsets = new long[partitions];
    for (int rank = 0; rank < partitions; rank++) {
      int place = random.nextInt(rank + 1);
      offsets[rank] = offsets[place];
      offsets[place] = ((long) rank << 32) | Integer.toUnsignedLong(random.nextInt());
    }
    return offsets;
  }
}
