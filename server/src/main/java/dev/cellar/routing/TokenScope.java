package dev.cellar.routing;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Partition;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.TokenRange;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * The tokens of a datastore that {@link FanOut#range} asks one shard about.
 *
 * @param ranges sorted and disjoint
 */
public record TokenScope(long datastore, List<TokenRange> ranges) {
  /** A shard's answer, and the ranges of the scope that it holds for. */
  public record Covered<T>(List<TokenRange> ranges, T value) {}

  /** A partition, and the tokens of it that were asked about. */
  public record Piece(PartitionState partition, TokenRange range) {}

  /** Cuts sorted ranges into one scope for each shard that the map names for them. */
  static List<TokenScope> byShard(DatastoreDescriptor map, List<TokenRange> ranges) {
    Map<String, List<TokenRange>> byShard = new HashMap<>();
    for (TokenRange range : ranges) {
      for (Partition partition : range.overlapping(map.partitions(), Partition::range)) {
        byShard
            .computeIfAbsent(partition.shard(), _ -> new ArrayList<>())
            .add(partition.range().intersect(range));
      }
    }
    return byShard.values().stream().map(share -> new TokenScope(map.id(), share)).toList();
  }

  /** The token that the scope's message is routed by. */
  Bytes firstToken() {
    return ranges.getFirst().from();
  }

  /**
   * What a shard owns of the scope. It throws unless that includes the first token, which sends the
   * message on to that token's owner. A fenced partition is left out, since its next owner's clock
   * may be behind.
   */
  public List<Piece> owned(ShardState state) {
    state.owner(datastore, firstToken(), ReadConsistency.STRONG);
    List<PartitionState> owned = state.owned(datastore);
    List<Piece> pieces = new ArrayList<>();
    for (TokenRange range : ranges) {
      for (PartitionState partition : range.overlapping(owned, PartitionState::range)) {
        pieces.add(new Piece(partition, partition.range().intersect(range)));
      }
    }
    return pieces;
  }

  /** Answers for all that a shard owns of the scope. */
  public <T> Covered<T> answer(ShardState state, Function<List<Piece>, T> work) {
    List<Piece> pieces = owned(state);
    return new Covered<>(pieces.stream().map(Piece::range).toList(), work.apply(pieces));
  }
}
