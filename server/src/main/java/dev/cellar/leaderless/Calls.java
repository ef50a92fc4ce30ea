package dev.cellar.leaderless;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.KeyRange;
import dev.cellar.cell.Lifetime;
import dev.cellar.leaderless.Entry.Receipt;
import dev.cellar.raft.Message;
import dev.cellar.shard.CellOp;
import dev.cellar.shard.Outcome;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The messages between the nodes of the ring. Each is scoped to the id of the node that it is for.
 */
final class Calls {
  private Calls() {}

  /** Who asks, about what, and under which catalog and ring. */
  record Header(String address, long epoch, long datastore, long ring) {}

  /**
   * How a copy stood towards purging while it was read.
   *
   * @param complete it had every delete up to this version
   */
  record Reach(long complete, long floor) {}

  /** An answer that counts towards a quorum only for some partitions. */
  interface Counted {
    /** The partitions asked about of which the node is a current replica with a filled copy. */
    Map<Integer, Reach> whole();
  }

  /** An answer with cells and their rows' markers. Only the small cells have their bodies. */
  interface Reading extends Counted {
    List<Cell> cells();
  }

  /** The highest version of each cell. Before a write it asks for request ids and no bodies. */
  record RingHeads(Header header, List<CellKey> keys, List<Claims.Claim> claims, boolean bodies)
      implements Message.Query<Heads> {}

  /** A new version must be above {@code sealed}, and above its cell's fence. */
  record Heads(
      Map<Integer, Reach> whole,
      List<Cell> cells,
      List<Receipt> receipts,
      List<Leaderless.Mark> fences,
      long sealed,
      long clock)
      implements Reading {}

  /** A cell's versions from one downwards. */
  record RingHistory(Header header, CellKey key, long from, int limit, long now, boolean expiredToo)
      implements Message.Query<History> {}

  /** Versions up to {@code hidden} are out of sight: see {@link Hiding}. */
  record History(Map<Integer, Reach> whole, List<Cell> cells, long hidden) implements Reading {}

  /** The highest version of each cell in a range, as of a time unless that is 0. */
  record RingScan(Header header, KeyRange range, long asOf, int limit, long now)
      implements Message.Query<Stretch> {}

  /** Every version in a range, but those of its first key only above {@code after}. */
  record RingVersions(Header header, KeyRange range, long after, int limit)
      implements Message.Query<Stretch> {}

  /** It covers the range through {@code end}, or all of it if that is null. */
  record Stretch(Map<Integer, Reach> whole, List<Cell> cells, Leaderless.@Nullable Mark end)
      implements Reading {}

  /** A write, a hint or a read repair. */
  record RingStore(Header header, List<Entry> entries) implements Message<Stored> {}

  /** All is durable but for the entries with these fingerprints, which were below a seal. */
  record Stored(Map<Integer, Reach> whole, Set<Long> dropped, List<Claims.Claim> higher)
      implements Counted {}

  /** The next writes of these cells must be stamped above these versions. */
  record RingFence(Header header, List<Leaderless.Mark> fences) implements Message<Boolean> {}

  /** What a replica has of the row whose marker would have this key. */
  record RingRow(Header header, CellKey key) implements Message.Query<RowState> {}

  /** A new marker must be above {@code highest}. {@code erasedThrough} is the last one's stamp. */
  record RowState(Map<Integer, Reach> whole, long versions, long highest, long erasedThrough)
      implements Counted {}

  /** Removes what the marker covers from a node's hints, tables and database files. */
  record RingErase(Header header, Cell marker) implements Message<Boolean> {}

  /** Whole entries by fingerprint; with a {@code floor}, only from a copy that rests there. */
  record RingFetch(Header header, int partition, List<Long> fingerprints, @Nullable Floor floor)
      implements Message.Query<Fetched> {}

  /** {@code more} says that it ended for its size. */
  record Fetched(List<Entry> entries, boolean more) {}

  /** Tells the asker's floors, and asks what the node has of those partitions. */
  record RingSurvey(Header header, Map<Integer, Floor> floors) implements Message<Survey> {}

  record Survey(Map<Integer, Copy> copies) {}

  record RingBranches(Header header, int partition, Floor floor, List<Branch> branches)
      implements Message.Query<List<Fan>> {}

  /** A small branch's fingerprints if {@code listed}, else the digests of its children. */
  record Fan(boolean listed, Bytes values) {}

  /** Has the node take all that another has of some partitions, and say for which it did. */
  record RingPull(Header header, Member source, List<Integer> partitions)
      implements Message<Set<Integer>> {}

  /** Seals a filled copy that rests at {@code floor}, or with {@code agree}, marks a sealed one. */
  record RingSeal(Header header, int partition, Floor floor, long version, boolean agree)
      implements Message<Boolean> {}

  /**
   * {@code roots} has, for each datastore, one digest of all partitions that the two nodes share.
   */
  record RingGossip(
      String node, String address, long epoch, Map<String, Long> beats, Map<Long, Long> roots)
      implements Message<News> {}

  /** {@code differing} lists the datastores whose roots are not the same. */
  record News(long epoch, Map<String, Long> beats, List<Long> differing, long clock) {}

  /** A gateway's writes, for a node of the ring to stamp. */
  record RingForward(Header header, List<CellOp> ops, int w, long admitted)
      implements Message<List<Result>> {}

  /** How a write ended, and the lifetime that it was given if it was written. */
  record Result(Outcome outcome, Lifetime lifetime) {}
}
