package dev.cellar.leaderless;

import static java.util.Objects.requireNonNull;

import com.dynatrace.hash4j.hashing.Hashing;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * A consistent-hash ring with virtual nodes. A node's points come from its address, so one that
 * replaces another there takes exactly its partitions. Stored data depends on the hashes.
 */
final class Ring {
  private static final int VIRTUAL_NODES = 128;

  private final NavigableMap<Long, Member> points = new TreeMap<>();
  private final int size;
  private final long racks;

  Ring(List<Member> members) {
    size = members.size();
    racks = members.stream().map(Member::rack).distinct().count();
    for (Member member : members) {
      for (int i = 0; i < VIRTUAL_NODES; i++) {
        points.put(
            Hashing.xxh3_64().hashStream().putString(member.address()).putInt(i).getAsLong(),
            member);
      }
    }
  }

  /** The next {@code n} distinct nodes from a partition's point, one a rack while racks last. */
  List<Member> replicas(long datastore, int partition, int n) {
    long point = Hashing.xxh3_64().hashStream().putLong(datastore).putInt(partition).getAsLong();
    Map<String, Member> byRack = new LinkedHashMap<>();
    Set<Member> met = new LinkedHashSet<>();
    while (met.size() < Math.min(n, size) || byRack.size() < Math.min(n, racks)) {
      Map.Entry<Long, Member> next = points.higherEntry(point);
      next = next == null ? requireNonNull(points.firstEntry()) : next;
      met.add(next.getValue());
      byRack.putIfAbsent(next.getValue().rack(), next.getValue());
      point = next.getKey();
    }
    return Stream.concat(byRack.values().stream(), met.stream()).distinct().limit(n).toList();
  }
}
