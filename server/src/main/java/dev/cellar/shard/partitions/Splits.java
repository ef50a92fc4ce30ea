package dev.cellar.shard.partitions;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.catalog.Split;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.TokenRange;
import dev.cellar.rpc.Message;
import dev.cellar.shard.EntryPage;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Optional;
import java.util.function.ObjIntConsumer;
import org.jspecify.annotations.Nullable;

/** Cutting a partition in two, which changes its record and no rows. */
public final class Splits {
  private static final int PAGE_ROWS = 2000;

  private Splits() {}

  /** {@code token} is null where no cut would help. */
  public record Median(@Nullable Bytes token) {}

  /**
   * Asks for the token that halves a partition's bytes. It may take a while.
   *
   * <p>It also corrects the recorded size, which a recovery, or a purge or failover during a split,
   * leaves an estimate. So when it finds no cut, the shard reports either that the partition is
   * empty or that it is one huge key, and the planner stops asking.
   */
  @JsonTypeName("FindMedian")
  public record FindMedian(long datastore, long partition) implements Message.Query<Median> {
    public Median run(ShardReplica replica) {
      PartitionState part =
          find(replica, datastore, partition)
              .orElseThrow(() ->
                  new ProblemException(
                      ErrorCode.NOT_FOUND, "partition " + partition + " is not on this shard"));
      Halving halving = halve(replica, part);
      long error = halving.total - part.extent().bytes();
      if (error != 0) {
        replica.submit(context -> addBytes(context, datastore, partition, error));
        part = part.with(part.extent().weighing(halving.total));
        if (Math.abs(error) > halving.total / 10) {
          halving = halve(replica, part);
        }
      }
      CellKey middle = halving.middle;
      if (middle == null) {
        return new Median(null);
      }
      // Cutting off a sliver would only be repeated with each further sliver.
      long below = halving.below;
      long above = halving.total - below - halving.within;
      if (10 * Math.max(below, above) < halving.total) {
        replica.traffic().foundHugeKey(part, middle.row());
        return new Median(null);
      }
      // There are rows on both sides of this, so it lies inside the range.
      return new Median(below >= above ? middle.token() : middle.token().successor());
    }

    private Halving halve(ShardReplica replica, PartitionState part) {
      Halving halving = new Halving(part.extent().bytes() / 2);
      walk(replica, datastore, part.range(), part.extent().lastPosition(), halving::add);
      return halving;
    }
  }

  /** Makes the split that the catalog has recorded. It can be repeated. */
  @JsonTypeName("SplitPartition")
  public record SplitPartition(Split split) implements Message<Boolean> {
    public Boolean run(ShardReplica replica) {
      Optional<PartitionState> parent = find(replica, split.datastore(), split.partition());
      parent.ifPresent(it -> cut(replica, it));
      return true;
    }

    /**
     * Writes go on while the lower half is weighed. The cut counts all of those for the upper half,
     * so the lower one's share is handed over afterwards.
     */
    public void cut(ShardReplica replica, PartitionState parent) {
      long weighedThrough = parent.extent().lastPosition();
      long[] bytes = {0};
      TokenRange range = new TokenRange(parent.range().from(), split.at());
      walk(replica, split.datastore(), range, weighedThrough, (_, weight) -> bytes[0] += weight);
      Optional<PartitionState> lower = replica.submit(context -> decide(context, bytes[0]));
      long late = lower.map(it -> bytesAfter(replica, it, weighedThrough)).orElse(0L);
      if (late > 0) {
        replica.submit(context ->
            addBytes(context, split.datastore(), split.lower(), late)
                && addBytes(context, split.datastore(), split.upper(), -late));
      }
    }

    /** Returns the lower half, unless the split was made before. */
    public Optional<PartitionState> decide(DecisionContext context, long lowerBytes) {
      PartitionState part =
          context.state().datastore(split.datastore()).part(split.partition()).orElse(null);
      if (part == null) {
        return Optional.empty();
      }
      if (!part.settled() || !part.range().canSplitAt(split.at())) {
        throw ProblemException.refused("partition " + part.id() + " cannot be split there now");
      }
      if (DatastoreNames.isUserName(
          context.state().datastore(split.datastore()).definition().name())) {
        context.advanceClock(context.nextPosition()); // So that no two splits share a position.
        part = Lineage.ending(part, context.now());
      }
      long bytes = Math.min(lowerBytes, part.extent().bytes());
      PartitionState lower =
          part.child(split.lower(), new TokenRange(part.range().from(), split.at()), bytes);
      TokenRange above = new TokenRange(split.at(), part.range().to());
      PartitionState upper = part.child(split.upper(), above, part.extent().bytes() - bytes);
      context.emit(new Effect.SetPart(split.datastore(), lower));
      context.emit(new Effect.SetPart(split.datastore(), upper));
      return Optional.of(lower);
    }

    private long bytesAfter(ShardReplica replica, PartitionState part, long position) {
      long end = part.extent().lastPosition();
      long bytes = 0;
      for (long through = position; through < end; ) {
        long after = through;
        PartitionChanges page =
            replica.read(
                ReadConsistency.STRONG,
                view ->
                    PartitionChanges.outline(view, split.datastore(), part, after, end, PAGE_ROWS));
        bytes += page.cells().stream().mapToLong(CellVersion::weight).sum();
        through = page.through();
      }
      return bytes;
    }
  }

  /** Adds up versions in key order, and notes the token at which the sum passes {@code half}. */
  private static final class Halving {
    private final long half;
    private long total;
    private long below;
    private long within;
    private @Nullable CellKey middle;

    Halving(long half) {
      this.half = half;
    }

    void add(CellKey key, int weight) {
      if (middle != null && middle.token().equals(key.token())) {
        within += weight;
      } else if (total <= half) {
        below = total;
        within = weight;
        middle = key;
      }
      total += weight;
    }
  }

  private static Optional<PartitionState> find(
      ShardReplica replica, long datastore, long partition) {
    return replica.read(
        ReadConsistency.STRONG, view -> view.state().datastore(datastore).part(partition));
  }

  /** Returns whether the partition was there to correct. One that moves is weighed as it lands. */
  private static boolean addBytes(
      DecisionContext context, long datastore, long partition, long bytes) {
    Optional<PartitionState> part =
        context.state().datastore(datastore).part(partition).filter(PartitionState::settled);
    part.map(it -> it.with(it.extent().weighing(Math.max(0, it.extent().bytes() + bytes))))
        .ifPresent(it -> context.emit(new Effect.SetPart(datastore, it)));
    return part.isPresent();
  }

  /** Shows the visitor each version up to a position, or each live entry, in key order. */
  private static void walk(
      ShardReplica replica,
      long datastore,
      TokenRange range,
      long through,
      ObjIntConsumer<CellKey> visitor) {
    if (replica.state().datastore(datastore).isIndex()) {
      replica.store().flush();
      for (KeyRange rest = KeyRange.of(range); rest != null; ) {
        EntryPage page = EntryPage.read(replica, datastore, false, rest);
        page.entries().forEach(entry -> visitor.accept(entry.key(), entry.weight()));
        rest = page.rest();
      }
      return;
    }
    for (CellVersion last = null; ; ) {
      CellVersion after = last;
      ReadView.Query<List<CellVersion>> next =
          reader -> reader.outline(KeyRange.of(range), after, PAGE_ROWS);
      List<CellVersion> page =
          replica.read(ReadConsistency.STRONG, view -> view.query(datastore, next));
      page.stream()
          .filter(cell -> cell.position() <= through)
          .forEach(cell -> visitor.accept(cell.key(), cell.weight()));
      if (page.size() < PAGE_ROWS) {
        return;
      }
      last = page.getLast();
    }
  }
}
