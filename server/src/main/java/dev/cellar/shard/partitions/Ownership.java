package dev.cellar.shard.partitions;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Partition;
import dev.cellar.error.ProblemException;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.TokenRange;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/**
 * What one shard's own state says that it owns. After a recovery that may differ from the map.
 *
 * @param claims by datastore, each sorted by range
 */
public record Ownership(Map<Long, List<Claim>> claims) {
  /** One owned partition. It is settled unless a move away has begun. */
  public record Claim(long datastore, long partition, TokenRange range, boolean settled) {}

  /** Asks a shard's leader. */
  @JsonTypeName("Census")
  public record Census() implements Message.Query<Ownership> {
    public Ownership run(ShardReplica replica) {
      return replica.read(ReadConsistency.STRONG, view -> of(view.state()));
    }
  }

  public static Ownership of(ShardState state) {
    Map<Long, List<Claim>> claims = new HashMap<>();
    for (DatastoreState datastore : state.datastores().values()) {
      long id = datastore.definition().id();
      claims.put(
          id,
          datastore.parts().stream()
              .filter(PartitionState::owned)
              .map(it -> new Claim(id, it.id(), it.range(), it.settled()))
              .toList());
    }
    return new Ownership(claims);
  }

  /** Asks each shard that it is applied to, once. It throws for one that does not answer. */
  public static Function<String, Ownership> census(ClusterDirectory directory, long millis) {
    Map<String, Ownership> answers = new HashMap<>();
    return shard ->
        answers.computeIfAbsent(
            shard, _ -> directory.callLeader(shard, new Census(), Deadline.inMillis(millis)));
  }

  /** Why a copy must not be deleted, unless the shards that the map names own all that it does. */
  public static Optional<String> whyKeep(
      ShardState copy, Catalog catalog, Function<String, Ownership> census) {
    Ownership own = of(copy);
    for (DatastoreDescriptor datastore : catalog.datastores().values()) {
      for (Claim claim : own.in(datastore)) {
        for (Partition mapped : datastore.overlapping(claim.range)) {
          try {
            TokenRange shared = mapped.range().intersect(claim.range);
            if (!census.apply(mapped.shard()).covers(datastore, shared)) {
              return Optional.of(
                  "no other shard is known to own partition %d of %s"
                      .formatted(claim.partition, datastore.name()));
            }
          } catch (ProblemException _) {
            return Optional.of(
                "%s has no leader to confirm that it owns the data".formatted(mapped.shard()));
          }
        }
      }
    }
    return Optional.empty();
  }

  /** The partitions at rest on this shard that neither the map nor a move or split puts there. */
  public List<Claim> unmapped(Catalog catalog, String shard) {
    Set<Long> expected = new HashSet<>();
    catalog.moves().stream()
        .filter(move -> move.to().equals(shard))
        .forEach(move -> expected.add(move.partition()));
    List<Claim> unmapped = new ArrayList<>();
    for (DatastoreDescriptor datastore : catalog.datastores().values()) {
      for (Claim claim : in(datastore)) {
        Partition mapped = datastore.partitionOf(claim.range.from());
        boolean known =
            mapped.shard().equals(shard)
                && (mapped.id() == claim.partition
                    || catalog.splits().stream()
                        .anyMatch(
                            it -> it.lower() == claim.partition || it.upper() == claim.partition));
        if (claim.settled && !known && !expected.contains(claim.partition)) {
          unmapped.add(claim);
        }
      }
    }
    return unmapped;
  }

  /** Whether it owns any of these tokens. */
  public boolean touches(DatastoreDescriptor datastore, TokenRange range) {
    return in(datastore).stream().anyMatch(claim -> claim.range.overlaps(range));
  }

  /** Whether it owns all of these tokens. */
  boolean covers(DatastoreDescriptor datastore, TokenRange range) {
    for (Bytes token = range.from(); token != null && range.contains(token); ) {
      Claim claim = TokenRange.find(in(datastore), Claim::range, token);
      if (claim == null) {
        return false;
      }
      token = claim.range.to();
    }
    return true;
  }

  /** Nothing counts of a datastore that is not yet, or no longer, in use. */
  private List<Claim> in(DatastoreDescriptor datastore) {
    return datastore.usable() ? claims.getOrDefault(datastore.id(), List.of()) : List.of();
  }
}
