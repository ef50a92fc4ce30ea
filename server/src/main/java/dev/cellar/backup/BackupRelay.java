package dev.cellar.backup;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.coordinator.LeaderlessCells;
import dev.cellar.model.ReadConsistency;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.partitions.Survivors;
import dev.cellar.util.Deadline;
import dev.cellar.util.Parallel;
import java.util.List;

/** On any node: passes calls on to the nodes that they are for. */
public record BackupRelay(ShardRouter router, LeaderlessCells leaderless) implements ClusterLink {
  @Override
  @SuppressWarnings("unchecked") // Each case gives the reply of its kind of call.
  public <R> R send(BackupCall<R> call) {
    return (R) route(call);
  }

  private Object route(BackupCall<?> call) {
    return switch (call) {
      case BackupCall.ChooseCut choose -> cut(choose.earliest());
      case BackupCall.ScanRing scan -> leaderless.versions(find(scan.datastore()), scan.after());
      case BackupCall.LoadRing load -> {
        load.cells().forEach(PartitionBackup::check);
        leaderless.restore(hidden(load.session(), load.datastore()), load.cells());
        yield true;
      }
      case BackupCall.ToShard target -> {
        if (call instanceof BackupCall.HoldParts) {
          requireOpen(target.session());
        }
        DatastoreDescriptor datastore =
            call instanceof BackupCall.LoadPart || call instanceof BackupCall.SealPart
                ? hidden(target.session(), target.datastore())
                : find(target.datastore());
        datastore.settings().requireLeader("a partition's backup");
        yield router.call(datastore, target.token(), call, ReadConsistency.STRONG);
      }
      default -> router.directory().callLeader(Catalog.GROUP, call, ShardRouter.deadline());
    };
  }

  private BackupCall.Cut cut(long earliest) {
    ClusterDirectory directory = router.directory();
    Deadline deadline = ShardRouter.deadline();
    List<String> shards =
        BackupHost.visible(directory.refresh(deadline)).stream()
            .filter(it -> !it.settings().leaderless() && !Manifest.isIndex(it.attachments()))
            .flatMap(it -> it.partitions().stream())
            .map(it -> it.shard())
            .distinct()
            .toList();
    long time =
        Parallel.map(shards, it -> directory.callLeader(it, new Survivors.ShowClock(), deadline))
            .stream()
            .reduce(earliest, Math::max);
    Parallel.map(
        shards, it -> directory.callLeader(it, new PartitionBackup.ReachCut(time), deadline));
    return new BackupCall.Cut(time, BackupHost.visible(directory.refresh(deadline)));
  }

  /** A hold ends with its session, so one for a session that never began would stay. */
  private void requireOpen(long session) {
    if (!router.directory().catalog().attachments().containsKey(SessionEdits.nameOf(session))) {
      SessionEdits.requireOpen(router.directory().refresh(ShardRouter.deadline()), session);
    }
  }

  private DatastoreDescriptor hidden(long session, long id) {
    DatastoreDescriptor datastore = find(id);
    if (!SessionEdits.isOf(session, datastore)) {
      throw ProblemException.refused(datastore.name() + " is not being restored");
    }
    return datastore;
  }

  private DatastoreDescriptor find(long id) {
    return router
        .directory()
        .catalog()
        .datastore(id)
        .or(() -> router.directory().refresh(ShardRouter.deadline()).datastore(id))
        .orElseThrow(ProblemException::datastoreDropped);
  }
}
