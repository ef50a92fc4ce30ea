package dev.cellar.leaderless;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.leaderless.ReplicatedVersion.Receipt;
import dev.cellar.leaderless.coordinator.LeaderlessCells;
import dev.cellar.leaderless.replica.CopyState;
import dev.cellar.leaderless.replica.Format1Hiding;
import dev.cellar.leaderless.replica.MerkleBranch;
import dev.cellar.leaderless.replica.PendingAttempts;
import dev.cellar.leaderless.replica.PurgeFloor;
import dev.cellar.leaderless.ring.RingMember;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Lifetime;
import dev.cellar.model.Outcome;
import dev.cellar.rpc.Message;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The messages between the nodes of the ring. Each is scoped to the id of the node that it is for.
 */
public final class ReplicaMessages {
  private ReplicaMessages() {}

  /** Who asks, about what, and under which catalog and ring. */
  public record Header(String address, long epoch, long datastore, long ring) {}

  /** A message about one datastore, under one version of the ring. */
  public interface UnderRing {
    Header header();
  }

  /**
   * How far a copy had been purged while it was read.
   *
   * @param complete the copy had every delete up to this version
   */
  public record Reach(long complete, long floor) {}

  /** An answer that counts towards a quorum only for some partitions. */
  public interface Counted {
    /** The partitions asked about of which the node is a current replica with a filled copy. */
    Map<Integer, Reach> whole();
  }

  /** An answer with cells and their rows' markers. Only the small cells have their bodies. */
  public interface Reading extends Counted {
    List<CellVersion> cells();
  }

  /** The highest version of each cell. Before a write it asks for request ids and no bodies. */
  @JsonTypeName("RingHeads")
  public record RingHeads(
      Header header, List<CellKey> keys, List<PendingAttempts.Claim> claims, boolean bodies)
      implements Message.Query<Heads>, UnderRing {}

  /** A new version must be above {@code sealed}, and above its cell's fence. */
  public record Heads(
      Map<Integer, Reach> whole,
      List<CellVersion> cells,
      List<Receipt> receipts,
      List<LeaderlessCells.Mark> fences,
      long sealed,
      long clock)
      implements Reading {}

  /** A cell's versions from one downwards. */
  @JsonTypeName("RingHistory")
  public record RingHistory(
      Header header, CellKey key, long from, int limit, long now, boolean expiredToo)
      implements Message.Query<History>, UnderRing {}

  /** Versions up to {@code hidden} are out of sight: see {@link Format1Hiding}. */
  public record History(Map<Integer, Reach> whole, List<CellVersion> cells, long hidden)
      implements Reading {}

  /** The highest version of each cell in a range, as of a time unless that is 0. */
  @JsonTypeName("RingScan")
  public record RingScan(Header header, KeyRange range, long asOf, int limit, long now)
      implements Message.Query<RangeCells>, UnderRing {}

  /** Every version in a range, but those of its first key only above {@code after}. */
  @JsonTypeName("RingVersions")
  public record RingVersions(Header header, KeyRange range, long after, int limit)
      implements Message.Query<RangeCells>, UnderRing {}

  /** It covers the range through {@code end}, or all of it if that is null. */
  public record RangeCells(
      Map<Integer, Reach> whole, List<CellVersion> cells, LeaderlessCells.@Nullable Mark end)
      implements Reading {}

  /** Stores versions: a write, a hint or a read repair. */
  @JsonTypeName("RingStore")
  public record RingStore(Header header, List<ReplicatedVersion> entries)
      implements Message<Stored>, UnderRing {}

  /** The entries are durable, except those in {@code dropped}, which were at or below a seal. */
  public record Stored(
      Map<Integer, Reach> whole, Set<Long> dropped, List<PendingAttempts.Claim> higher)
      implements Counted {}

  /** The next writes of these cells must be stamped above these versions. */
  @JsonTypeName("RingFence")
  public record RingFence(Header header, List<LeaderlessCells.Mark> fences)
      implements Message<Boolean>, UnderRing {}

  /** What a replica has of the row whose marker would have this key. */
  @JsonTypeName("RingRow")
  public record RingRow(Header header, CellKey key) implements Message.Query<RowState>, UnderRing {}

  /** A new marker must be above {@code highest}. {@code erasedThrough} is the last one's stamp. */
  public record RowState(Map<Integer, Reach> whole, long versions, long highest, long erasedThrough)
      implements Counted {}

  /** Removes what the marker covers from a node's hints, tables and database files. */
  @JsonTypeName("RingErase")
  public record RingErase(Header header, CellVersion marker)
      implements Message<Boolean>, UnderRing {}

  /** Whole entries by fingerprint; with a {@code floor}, only from a copy that rests there. */
  @JsonTypeName("RingFetch")
  public record RingFetch(
      Header header, int partition, List<Long> fingerprints, @Nullable PurgeFloor floor)
      implements Message.Query<Fetched>, UnderRing {}

  /** {@code more} says that it ended for its size. */
  public record Fetched(List<ReplicatedVersion> entries, boolean more) {}

  /** Tells the asker's floors, and asks what the node has of those partitions. */
  @JsonTypeName("RingSurvey")
  public record RingSurvey(Header header, Map<Integer, PurgeFloor> floors)
      implements Message<Survey>, UnderRing {}

  public record Survey(Map<Integer, CopyState> copies) {}

  @JsonTypeName("RingBranches")
  public record RingBranches(
      Header header, int partition, PurgeFloor floor, List<MerkleBranch> branches)
      implements Message.Query<List<BranchSummary>>, UnderRing {}

  /** A small branch's fingerprints if {@code listed}, else the digests of its children. */
  public record BranchSummary(boolean listed, Bytes values) {}

  /** Has the node take all that another has of some partitions, and say for which it did. */
  @JsonTypeName("RingPull")
  public record RingPull(Header header, RingMember source, List<Integer> partitions)
      implements Message<Set<Integer>>, UnderRing {}

  /** Seals a filled copy that rests at {@code floor}, or with {@code agree}, marks a sealed one. */
  @JsonTypeName("RingSeal")
  public record RingSeal(
      Header header, int partition, PurgeFloor floor, long version, boolean agree)
      implements Message<Boolean>, UnderRing {}

  /**
   * {@code roots} has, for each datastore, one digest of all partitions that the two nodes share.
   */
  @JsonTypeName("RingGossip")
  public record RingGossip(
      String node, String address, long epoch, Map<String, Long> beats, Map<Long, Long> roots)
      implements Message<News> {}

  /** {@code differing} lists the datastores whose roots are not the same. */
  public record News(long epoch, Map<String, Long> beats, List<Long> differing, long clock) {}

  /** A gateway's writes, for a node of the ring to stamp. */
  @JsonTypeName("RingForward")
  public record RingForward(Header header, List<CellOp> ops, int w, long admitted)
      implements Message<List<Result>>, UnderRing {}

  /** How a write ended, and the lifetime that it was given if it was written. */
  public record Result(Outcome outcome, Lifetime lifetime) {}
}
