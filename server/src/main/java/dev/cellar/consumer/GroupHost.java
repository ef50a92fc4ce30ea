package dev.cellar.consumer;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.catalog.Warning;
import dev.cellar.model.TokenRange;
import dev.cellar.routing.TokenScope;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.EraseRow;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Deadline;
import dev.cellar.util.LeaderJob;
import dev.cellar.util.Loop;
import dev.cellar.util.Watchlist;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A replica's share of consumer groups. It serves their messages. As leader it also finishes
 * creations, rewinds and deletions, forgets erased dead letters, and notices stalls. With nothing
 * to do, that reads only memory.
 */
public final class GroupHost implements AutoCloseable {
  private static final long REST_MILLIS = 1000;
  private static final long ERASE_CHECK_MILLIS = 5000;

  private final Loop loop;
  private final ClusterDirectory directory;
  private final Watchlist<String, DatastoreDescriptor> withGroups =
      new Watchlist<>(it -> !GroupDescriptor.allOf(it).isEmpty());
  private final Watchlist<Long, DatastoreState> withNotes =
      new Watchlist<>(it -> it.anyPart(part -> !GroupNotes.groups(part.notes()).isEmpty()));
  private volatile List<Warning> warnings = List.of();
  private Deadline nextEraseCheck = Deadline.inMillis(0);

  /**
   * What a partition was like when erased changes were last looked for, and for which groups. This
   * node's catalog can trail the partition, so an erasure can be seen before a group that it frees.
   */
  record Checked(PartitionState.Extent extent, long lastErasure, List<Long> groups) {
    boolean hasNewErasure(@Nullable Checked before) {
      return lastErasure != 0
          && (before == null
              || lastErasure != before.lastErasure
              || !before.groups.containsAll(groups));
    }
  }

  private final Cache<Long, Checked> checked =
      Caffeine.newBuilder().expireAfterWrite(Duration.ofMinutes(10)).build();

  public GroupHost(ShardHost shard, ClusterDirectory directory) {
    this.directory = directory;
    loop =
        new Loop(
            "group upkeep",
            new LeaderJob<>(
                shard::replica, ShardReplica::leading, this::step, () -> warnings = List.of()));
    Leasing leasing = new Leasing();
    shard.serve(AlignGroups.class, (align, at) -> at.submit(align));
    shard.serve(MeasureLag.class, MeasureLag::run);
    shard.serve(PassedPositions.class, PassedPositions::run);
    shard.serve(Leasing.AwaitWork.class, leasing::await);
    shard.serve(Leasing.ProbeWork.class, leasing::probe);
    shard.serve(Leasing.TakeBatch.class, leasing::take);
    shard.serve(ForgetErased.class, ForgetErased::run);
    shard.serve(SettleLease.class, SettleLease::run);
    shard.serve(DeadLetters.ListDead.class, DeadLetters.ListDead::run);
    shard.serve(DeadLetters.FreeDead.class, (free, at) -> at.submit(free));
  }

  public void start() {
    loop.start();
  }

  public List<Warning> warnings() {
    return warnings;
  }

  @Override
  public void close() {
    loop.close();
  }

  private long step(ShardReplica replica) {
    boolean checkErased = nextEraseCheck.passed();
    if (checkErased) {
      nextEraseCheck = Deadline.inMillis(ERASE_CHECK_MILLIS);
    }

    List<Warning> found = new ArrayList<>();
    for (DatastoreDescriptor datastore : concerned(replica.state())) {
      if (datastore.usable()
          && (datastore.madeByUser() || DatastoreNames.isQueue(datastore.name()))) {
        align(replica, datastore);
        GroupTarget.allOf(datastore)
            .forEach(it -> stall(replica.state(), it).ifPresent(found::add));
        List<GroupDescriptor> groups = GroupDescriptor.allOf(datastore);
        for (PartitionState partition : replica.state().owned(datastore.id())) {
          forgetErased(replica, datastore, groups, partition, checkErased);
        }
      }
    }
    warnings = found;
    return REST_MILLIS;
  }

  /** The datastores that have groups, or the notes of former ones. */
  private Collection<DatastoreDescriptor> concerned(ShardState state) {
    Catalog catalog = directory.catalog();
    Map<Long, DatastoreDescriptor> byId = new TreeMap<>();
    withGroups.in(catalog.byName()).forEach(it -> byId.put(it.id(), it));
    for (DatastoreState noted : withNotes.in(state.datastores())) {
      catalog.datastore(noted.definition().id()).ifPresent(it -> byId.put(it.id(), it));
    }
    return byId.values();
  }

  private static void align(ShardReplica replica, DatastoreDescriptor datastore) {
    AlignGroups check = AlignGroups.of(new TokenScope(datastore.id(), List.of()), datastore);
    List<TokenRange> unaligned =
        replica.state().owned(datastore.id()).stream()
            .filter(partition -> !check.changes(partition, 0).isEmpty())
            .map(PartitionState::range)
            .toList();
    if (!unaligned.isEmpty()) {
      replica.submit(AlignGroups.of(new TokenScope(datastore.id(), unaligned), datastore));
    }
  }

  /**
   * Acts at once on an erasure, and on any other change of the partition only when it is {@code
   * due}.
   */
  private void forgetErased(
      ShardReplica replica,
      DatastoreDescriptor datastore,
      List<GroupDescriptor> groups,
      PartitionState known,
      boolean due) {
    List<Long> ids = groups.stream().map(it -> it.edition().created()).toList();
    Checked now = new Checked(known.extent(), EraseRow.lastErasure(known), ids);
    Checked before = checked.getIfPresent(known.id());
    boolean erasure = now.hasNewErasure(before);
    if (erasure || (due && datastore.madeByUser() && !now.equals(before))) {
      for (GroupDescriptor group : groups) {
        new ForgetErased(datastore.id(), group, known.range().from(), erasure).run(replica);
      }
      checked.put(known.id(), now);
    }
  }

  private static Optional<Warning> stall(ShardState state, GroupTarget target) {
    return state.owned(target.datastore().id()).stream()
        .flatMap(partition -> MeasureLag.stall(partition, target.group()).stream())
        .findAny()
        .map(cause -> new Warning("group-stalled", target.label() + " " + cause));
  }
}
