package dev.cellar.cluster.control;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Move;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.Partition;
import dev.cellar.catalog.Split;
import dev.cellar.catalog.Voters;
import dev.cellar.cluster.agent.VoterChanges;
import dev.cellar.cluster.plan.Step;
import dev.cellar.cluster.plan.Steps;
import dev.cellar.datastore.DatastoreController;
import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Message;
import dev.cellar.shard.partitions.MoveTarget;
import dev.cellar.shard.partitions.PartitionMover;
import dev.cellar.shard.partitions.Splits;
import dev.cellar.shard.retention.StorageCleaner;
import dev.cellar.util.BackgroundTasks;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.Watchlist;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Carries out what the catalog records as under way. Every job starts from the catalog alone and
 * can be repeated, so a new orchestrator simply goes on.
 */
final class StepExecutor implements AutoCloseable {
  /** Commits a change of the catalog, and returns the result. */
  interface Committer {
    Catalog update(UnaryOperator<Catalog> change);
  }

  private static final long CALL_MILLIS = 10_000;

  /** Finding a median reads half of a partition's keys. */
  private static final long SPLIT_MILLIS = 600_000;

  private final Committer host;
  private final ClusterDirectory directory;
  private final DatastoreController datastores;
  private final NodeClock clock;
  private final BackgroundTasks tasks = new BackgroundTasks();
  private final Watchlist<String, DatastoreDescriptor> unsettled =
      new Watchlist<>(it -> it.state() != DatastoreDescriptor.State.READY);

  StepExecutor(
      Committer host, ClusterDirectory directory, DatastoreController datastores, NodeClock clock) {
    this.host = host;
    this.directory = directory;
    this.datastores = datastores;
    this.clock = clock;
  }

  /** Starts a job for each piece of work that has none running. */
  void advance(Catalog catalog, List<Step> plan) {
    Stream.concat(Stream.of(Catalog.GROUP), catalog.shards().keySet().stream())
        .filter(group -> catalog.votersOf(group).next() != null)
        .forEach(group -> tasks.ensure("voters of " + group, () -> changeVoters(group)));
    unsettled
        .in(catalog.byName())
        .forEach(datastore ->
            tasks.ensure(
                "datastore " + datastore.id(), () -> datastores.resume(catalog, datastore)));
    catalog.moves().forEach(move -> tasks.ensure("move " + move.id(), () -> move(move)));
    catalog.splits().forEach(it -> tasks.ensure("split of " + it.partition(), () -> finish(it)));
    for (Step step : plan) {
      if (step instanceof Step.StartSplit(var datastore, var partition, var reason)) {
        tasks.ensure("split of " + partition, () -> split(datastore, partition, null, reason));
      }
    }
  }

  boolean split(long datastore, long partition, @Nullable Bytes given, String reason) {
    String shard = atRest(directory.catalog(), datastore, partition).shard();
    var findMedian = new Splits.FindMedian(datastore, partition);
    Bytes at = given != null ? given : call(shard, findMedian, SPLIT_MILLIS).token();
    if (at == null) {
      return false;
    }
    Catalog recorded =
        host.update(catalog -> {
          if (!atRest(catalog, datastore, partition).range().canSplitAt(at)) {
            throw ProblemException.refused(
                "partition " + partition + " cannot be split at that key");
          }
          CatalogEditor edit = catalog.edit();
          edit.put(new Split(datastore, partition, at, edit.newId(), edit.newId()));
          String detail =
              Steps.describe(catalog, new Step.StartSplit(datastore, partition, reason));
          return edit.done(clock.micros(), "split", detail);
        });
    finish(recorded.splits().getLast());
    return true;
  }

  @Override
  public void close() {
    tasks.close();
  }

  private void changeVoters(String group) {
    boolean reached = false;
    for (int step = 0; step < 16 && !reached; step++) {
      Catalog catalog = directory.catalog();
      Voters voters = catalog.votersOf(group);
      reached = voters.next() == null || call(group, new VoterChanges.StepVoters(group, catalog));
      if (reached && voters.next() != null) {
        host.update(current ->
            current.votersOf(group).equals(voters)
                ? current.edit().putVoters(group, voters.settled()).done()
                : current);
      }
    }
  }

  private void finish(Split split) {
    Optional<DatastoreDescriptor> known = directory.catalog().datastore(split.datastore());
    Optional<Partition> parent = known.flatMap(it -> it.partition(split.partition()));
    if (parent.isEmpty()) {
      return;
    }
    call(parent.get().shard(), new Splits.SplitPartition(split), SPLIT_MILLIS);
    host.update(catalog -> {
      if (!catalog.splits().contains(split)) {
        return catalog;
      }
      DatastoreDescriptor datastore = catalog.datastore(split.datastore()).orElseThrow();
      Partition whole = datastore.partition(split.partition()).orElseThrow();
      Partition lower = whole.piece(split.lower(), whole.range().from(), split.at());
      Partition upper = whole.piece(split.upper(), split.at(), whole.range().to());
      DatastoreDescriptor halved = datastore.replacing(whole.id(), lower, upper);
      return catalog.edit().removeSplit(split).put(halved).done();
    });
  }

  private void move(Move move) {
    if (move.phase() == Move.Phase.CLEANING) {
      endWhenSwept(move, move.from(), "move-done", "move %d is complete".formatted(move.id()));
      return;
    }
    switch (call(move.from(), new PartitionMover.DriveMove(move))) {
      case UNDER_WAY -> {}
      case MOVED -> publish(move);
      case ABORTED -> {
        call(move.to(), new MoveTarget.Abandon(move));
        endWhenSwept(move, move.to(), "move-aborted", "move %d was given up".formatted(move.id()));
      }
    }
  }

  private void publish(Move move) {
    int generation = directory.catalog().votersOf(move.to()).generation();
    if (!call(move.to(), new MoveTarget.Confirm(move))) {
      call(move.from(), new PartitionMover.TakeBack(move));
      return;
    }
    host.update(catalog -> {
      if (catalog.moves().stream()
              .noneMatch(it -> it.id() == move.id() && it.phase() != Move.Phase.CLEANING)
          || catalog.votersOf(move.to()).generation() != generation) {
        return catalog;
      }
      return catalog.edit().put(move.inPhase(Move.Phase.CLEANING)).remap(move).done();
    });
  }

  private void endWhenSwept(Move move, String shard, String kind, String detail) {
    if (call(shard, new StorageCleaner.IsSwept(move.datastore(), move.partition()))) {
      host.update(catalog ->
          catalog.moves().contains(move)
              ? catalog.edit().removeMove(move.id()).done(clock.micros(), kind, detail)
              : catalog);
    }
  }

  private static Partition atRest(Catalog catalog, long datastore, long partition) {
    return catalog
        .datastore(datastore)
        .filter(it -> it.state() == DatastoreDescriptor.State.READY && !catalog.isBusy(partition))
        .flatMap(it -> it.partition(partition))
        .orElseThrow(() ->
            ProblemException.refused(
                "partition " + partition + " is being moved, split or changed; try again shortly"));
  }

  private <R> R call(String group, Message<R> message) {
    return call(group, message, CALL_MILLIS);
  }

  private <R> R call(String group, Message<R> message, long millis) {
    return directory.callLeader(group, message, Deadline.inMillis(millis));
  }
}
