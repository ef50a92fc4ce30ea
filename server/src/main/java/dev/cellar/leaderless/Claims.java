package dev.cellar.leaderless;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellKey;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * What a replica remembers of attempts that have asked it and may yet store.
 *
 * <p>An attempt can stall with a stamp that is ahead of other clocks. So it claims the stamp when
 * it asks the replicas. Its retry learns of that when it stores, and before it answers, fences the
 * cell, so that later writes are stamped above the claim. Clocks pass a claim within seconds, so
 * memory is enough.
 */
final class Claims {
  private static final int MOST_A_REQUEST = 4;

  /** An attempt at the request with this digest stamps no later than the tick of {@code time}. */
  record Claim(Bytes request, long attempt, long time) {}

  private record Place(long datastore, CellKey key) {}

  private final Cache<Bytes, List<Claim>> claims = brief();
  private final Cache<Place, Long> fences = brief();

  /** An attempt's new claim replaces its last. */
  void note(Claim claim) {
    claims
        .asMap()
        .merge(
            claim.request,
            List.of(claim),
            (known, _) ->
                Stream.concat(
                        Stream.of(claim), known.stream().filter(it -> it.attempt != claim.attempt))
                    .sorted(Comparator.comparingLong(Claim::time).reversed())
                    .limit(MOST_A_REQUEST)
                    .toList());
  }

  /** The claims of these entries' requests that the next write might not exceed. */
  List<Claim> above(List<Entry> entries) {
    List<Claim> higher = new ArrayList<>();
    for (Entry entry : entries) {
      Entry.Receipt receipt = entry.receipt();
      List<Claim> known = receipt == null ? null : claims.getIfPresent(receipt.digest());
      if (known != null) {
        known.stream()
            .filter(claim -> RingClock.later(claim.time, entry.cell().version()))
            .forEach(higher::add);
      }
    }
    return higher;
  }

  void fence(long datastore, Leaderless.Mark mark) {
    fences.asMap().merge(new Place(datastore, mark.key()), mark.version(), Math::max);
  }

  List<Leaderless.Mark> fences(long datastore, List<CellKey> keys) {
    List<Leaderless.Mark> found = new ArrayList<>();
    for (CellKey key : keys) {
      Long version = fences.getIfPresent(new Place(datastore, key));
      if (version != null) {
        found.add(new Leaderless.Mark(key, version));
      }
    }
    return found;
  }

  private static <K, V> Cache<K, V> brief() {
    return Caffeine.newBuilder()
        .maximumSize(100_000)
        .expireAfterWrite(Duration.ofSeconds(10))
        .executor(Runnable::run)
        .build();
  }
}
