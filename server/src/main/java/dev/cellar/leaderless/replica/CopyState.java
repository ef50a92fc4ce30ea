package dev.cellar.leaderless.replica;

import static dev.cellar.leaderless.ReplicatedVersion.fingerprintOf;

import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;
import java.util.Arrays;
import java.util.List;

/**
 * What a node records of its copy of one partition. It commits together with the cells.
 *
 * @param filled the version of the ring under which the copy was made complete; 0 if it is not
 * @param uncleared how many markers have come that may still cover some of its versions
 */
public record CopyState(Contents contents, long filled, Purging purging, long uncleared) {
  static final CopyState EMPTY = new CopyState(Contents.NONE, 0, Purging.NONE, 0);

  /**
   * A summary of the versions in the copy.
   *
   * @param digests those of the root's branches, or empty while all are zero
   * @param since when the copy last went from empty to holding something
   */
  public record Contents(Bytes digests, long digest, long versions, long bytes, long since) {
    static final Contents NONE = new Contents(Bytes.EMPTY, 0, 0, 0, 0);

    public long[] branches() {
      return Arrays.copyOf(MerkleBranch.unpack(digests), MerkleBranch.FAN_OUT);
    }

    /** With the cells added, for a sign of 1, or removed, for -1. */
    Contents plus(List<CellVersion> cells, int sign, long now) {
      long[] branches = branches();
      long root = digest;
      long weight = 0;
      for (CellVersion cell : cells) {
        branches[MerkleBranch.ROOT.digitOf(fingerprintOf(cell))] ^= fingerprintOf(cell);
        root ^= fingerprintOf(cell);
        weight += cell.weight();
      }
      return new Contents(
          MerkleBranch.pack(branches),
          root,
          versions + (long) sign * cells.size(),
          bytes + sign * weight,
          versions == 0 ? now : since);
    }
  }

  /**
   * {@code sealed >= agreed} and {@code sealed >= floor}.
   *
   * @param sealed writes, hints and read repairs at or below this version are dropped
   * @param agreed this copy has every version up to here that any replica had once all were sealed
   * @param swept whether all that the floor purges is gone. Until then, nothing is copied in or
   *     out.
   * @param due no floor below this would purge anything
   */
  public record Purging(long sealed, long agreed, PurgeFloor floor, boolean swept, long due) {
    static final Purging NONE = new Purging(0, 0, PurgeFloor.NONE, true, Long.MAX_VALUE);

    /**
     * Whether the copy missed the purge, so that any version under the floor may be a deleted one.
     */
    boolean missed() {
      return agreed < floor.version();
    }

    public Purging reaching(long seal, long agreement) {
      return new Purging(Math.max(sealed, seal), Math.max(agreed, agreement), floor, swept, due);
    }

    Purging dueBy(long time) {
      return new Purging(sealed, agreed, floor, swept, Math.min(due, time));
    }

    Purging finished() {
      return new Purging(sealed, agreed, floor, true, due);
    }
  }

  public PurgeFloor floor() {
    return purging.floor;
  }

  public boolean isEmpty() {
    return contents.versions == 0;
  }

  /** Whether it has been purged to exactly this floor. */
  public boolean restsAt(PurgeFloor other) {
    return purging.swept && purging.floor.equals(other);
  }

  CopyState with(Contents changed) {
    return new CopyState(changed, filled, purging, uncleared);
  }

  public CopyState with(Purging changed) {
    return new CopyState(contents, filled, changed, uncleared);
  }

  public CopyState filledUnder(long ring) {
    return new CopyState(contents, ring, purging, uncleared);
  }

  CopyState withUncleared(long markers) {
    return new CopyState(contents, filled, purging, markers);
  }

  /** A copy that may have lost anything. */
  public CopyState distrusted() {
    return filledUnder(0)
        .with(new Purging(floor().version(), 0, floor(), purging.swept, purging.due));
  }

  /** Takes a higher floor. A copy that missed the purge loses all below it, and must be filled. */
  public CopyState raisedTo(PurgeFloor higher) {
    if (higher.version() <= floor().version()) {
      return this;
    }
    Purging raised =
        new Purging(
            Math.max(purging.sealed, higher.version()),
            purging.agreed,
            higher,
            isEmpty(),
            Long.MAX_VALUE);
    return filledUnder(raised.missed() ? 0 : filled).with(raised);
  }

  /** What other nodes are told. */
  CopyState summary() {
    return with(
        new Contents(
            Bytes.EMPTY, contents.digest, contents.versions, contents.bytes, contents.since));
  }
}
