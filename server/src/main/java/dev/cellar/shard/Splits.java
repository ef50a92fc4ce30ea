package dev.cellar.shard;

import dev.cellar.catalog.Split;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.KeyRange;
import dev.cellar.cell.TokenRange;
import dev.cellar.raft.Message;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Cutting a partition in two, which changes its record and no rows. */
public final class Splits {
  private static final int PAGE_ROWS = 2000;

  private Splits() {}

  /** {@code token} is null where no cut would help. */
  public record Median(@Nullable Bytes token) {}

  /** Asks for the token that halves a partition's bytes. It may take a while. */
  public record FindMedian(long datastore, long partition) implements Message.Query<Median> {
    Median run(Replica replica) {
      Part part = find(replica.state(), datastore, partition);
      long total = part.extent().bytes();
      Halving halving = new Halving(total);
      walk(replica, datastore, part.range(), halving::add);
      Cell middle = halving.middle;
      if (middle == null) {
        return new Median(null);
      }
      // Cutting off a sliver would only be repeated with each further sliver.
      Bytes token = middle.key().token();
      long below = halving.below;
      long above = total - below - halving.within;
      if (Math.max(below, above) < total / 10) {
        replica.traffic().foundHugeKey(part, middle.key().row());
        return new Median(null);
      }
      Bytes cut = below >= above ? token : token.successor();
      return new Median(part.range().canSplitAt(cut) ? cut : null);
    }
  }

  /** Makes the split that the catalog has recorded. It can be repeated. */
  public record SplitPartition(Split split) implements Message<Boolean> {
    Boolean run(Replica replica) {
      AtomicLong lowerBytes = new AtomicLong();
      Optional<Part> known =
          replica.read(
              Consistency.STRONG,
              view -> view.state().holding(split.datastore()).part(split.partition()));
      known.ifPresent(part ->
          walk(
              replica,
              split.datastore(),
              new TokenRange(part.range().from(), split.at()),
              cell -> {
                lowerBytes.addAndGet(cell.weight());
                return true;
              }));
      return replica.submit(draft -> decide(draft, lowerBytes.get()));
    }

    Boolean decide(Draft draft, long lowerBytes) {
      Part part = draft.state().holding(split.datastore()).part(split.partition()).orElse(null);
      if (part == null) {
        return true;
      }
      if (!part.settled() || !part.range().canSplitAt(split.at())) {
        throw CellarException.refused("partition " + part.id() + " cannot be split there now");
      }
      long lower = Math.min(lowerBytes, part.extent().bytes());
      draft.emit(
          new Effect.SetPart(
              split.datastore(),
              part.child(split.lower(), new TokenRange(part.range().from(), split.at()), lower)));
      draft.emit(
          new Effect.SetPart(
              split.datastore(),
              part.child(
                  split.upper(),
                  new TokenRange(split.at(), part.range().to()),
                  part.extent().bytes() - lower)));
      return true;
    }
  }

  /** Adds up versions in key order until it has passed the token that holds the middle byte. */
  private static final class Halving {
    private final long total;
    private long below;
    private long within;
    private @Nullable Cell middle;

    Halving(long total) {
      this.total = total;
    }

    boolean add(Cell cell) {
      if (middle == null || !middle.key().token().equals(cell.key().token())) {
        if (2 * (below + within) > total) {
          return false;
        }
        below += within;
        within = 0;
        middle = cell;
      }
      within += cell.weight();
      return true;
    }
  }

  private static Part find(ShardState state, long datastore, long partition) {
    return state
        .holding(datastore)
        .part(partition)
        .orElseThrow(() ->
            new CellarException(
                ErrorCode.NOT_FOUND, "partition " + partition + " is not on this shard"));
  }

  /** Shows the visitor each version in key order, until it returns false. */
  private static void walk(
      Replica replica, long datastore, TokenRange range, Predicate<Cell> visitor) {
    for (Cell last = null; ; ) {
      Cell after = last;
      List<Cell> page =
          replica.read(
              Consistency.STRONG,
              view ->
                  view.query(
                      datastore, reader -> reader.outline(KeyRange.of(range), after, PAGE_ROWS)));
      if (!page.stream().allMatch(visitor) || page.size() < PAGE_ROWS) {
        return;
      }
      last = page.getLast();
    }
  }
}
