package dev.cellar.leaderless.replica;

import dev.cellar.leaderless.ReplicatedVersion;
import dev.cellar.leaderless.coordinator.LeaderlessCells.Mark;
import dev.cellar.leaderless.ring.HybridClock;
import dev.cellar.model.CellKey;
import dev.cellar.util.Bytes;
import dev.cellar.util.Caches;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * What a replica remembers of attempts that have asked it and may yet store.
 *
 * <p>An attempt can stall with a stamp that is ahead of other clocks. So it claims the stamp when
 * it asks the replicas. Its retry learns of that when it stores, and before it answers, fences the
 * cell, so that later writes are stamped above the claim. Clocks pass a claim within seconds, so
 * memory is enough.
 */
public final class PendingAttempts {
  private static final int MOST_A_REQUEST = 4;
  private static final long KEPT_SECONDS = 10;

  /** An attempt at the request with this digest stamps no later than the tick of {@code time}. */
  public record Claim(Bytes request, long attempt, long time) {}

  private record Place(long datastore, CellKey key) {}

  private final Map<Bytes, List<Claim>> claims = Caches.expiring(KEPT_SECONDS);
  private final Map<Place, Long> fences = Caches.expiring(KEPT_SECONDS);

  /** An attempt's new claim replaces its last. */
  void note(Claim claim) {
    claims.merge(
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
  List<Claim> above(List<ReplicatedVersion> entries) {
    List<Claim> higher = new ArrayList<>();
    for (ReplicatedVersion entry : entries) {
      ReplicatedVersion.Receipt receipt = entry.receipt();
      List<Claim> known = receipt == null ? null : claims.get(receipt.digest());
      if (known != null) {
        known.stream()
            .filter(claim -> HybridClock.later(claim.time, entry.cell().version()))
            .forEach(higher::add);
      }
    }
    return higher;
  }

  void fence(long datastore, Mark mark) {
    fences.merge(new Place(datastore, mark.key()), mark.version(), Math::max);
  }

  List<Mark> fences(long datastore, List<CellKey> keys) {
    List<Mark> found = new ArrayList<>();
    for (CellKey key : keys) {
      Long version = fences.get(new Place(datastore, key));
      if (version != null) {
        found.add(new Mark(key, version));
      }
    }
    return found;
  }
}
