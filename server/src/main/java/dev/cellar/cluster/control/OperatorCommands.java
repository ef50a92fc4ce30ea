package dev.cellar.cluster.control;

import static dev.cellar.error.ProblemException.refused;

import com.fasterxml.jackson.annotation.JsonTypeName;
import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Partition;
import dev.cellar.cluster.plan.ClusterView;
import dev.cellar.cluster.plan.OperatorEdits;
import dev.cellar.cluster.plan.PlanBuilder;
import dev.cellar.cluster.plan.RecoveryPlan;
import dev.cellar.cluster.plan.ShardLoads;
import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Message;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Operators' commands on their way to the catalog's leader, and how it carries them out. */
public record OperatorCommands(Orchestrator orchestrator) {
  /** For how long a split or a pin waits for a partition that is busy. */
  private static final long BUSY_MILLIS = 10_000;

  /** Patches the settings. */
  @JsonTypeName("ChangeSettings")
  public record ChangeSettings(JsonNode patch) implements Message<Catalog> {}

  /** Starts or stops draining a node. */
  @JsonTypeName("DrainNode")
  public record DrainNode(String node, boolean on) implements Message<Catalog> {}

  /** Starts or stops draining a shard. */
  @JsonTypeName("DrainShard")
  public record DrainShard(String shard, boolean on) implements Message<Catalog> {}

  /** Puts a node in maintenance for so long; 0 ends that. */
  @JsonTypeName("Maintain")
  public record Maintain(String node, long micros) implements Message<Catalog> {}

  /** Pins a token to a shard or, with null, frees it. */
  @JsonTypeName("Pin")
  public record Pin(long datastore, Bytes token, @Nullable String shard)
      implements Message<Catalog> {}

  /** Cuts at a token, or a partition at its median, or with neither the largest at its median. */
  @JsonTypeName("SplitNow")
  public record SplitNow(long datastore, @Nullable Long partition, @Nullable Bytes at)
      implements Message<Halves> {
    @Override
    public boolean repeatable() {
      return false;
    }
  }

  /** The partition that was cut, and the two that took its place in this catalog. */
  public record Halves(long partition, long lower, long upper, Catalog catalog) {}

  /** Rebuilds a shard from a survivor. */
  @JsonTypeName("Rebuild")
  public record Rebuild(String shard) implements Message<RecoveryPlan> {
    @Override
    public boolean repeatable() {
      return false;
    }
  }

  public static void serve(Orchestrator leader) {
    leader.serveEdit(ChangeSettings.class, (it, view) -> OperatorEdits.configure(view, it.patch));
    leader.serveEdit(
        Maintain.class, (it, view) -> OperatorEdits.maintain(view, it.node, it.micros));
    leader.serveEdit(
        DrainNode.class,
        (it, view) ->
            it.on ? OperatorEdits.drainNode(view, it.node) : OperatorEdits.keepNode(view, it.node));
    leader.serveEdit(
        DrainShard.class,
        (it, view) ->
            it.on
                ? OperatorEdits.drainShard(view, it.shard)
                : OperatorEdits.keepShard(view, it.shard));
    OperatorCommands commands = new OperatorCommands(leader);
    leader.serve(Pin.class, commands::pin);
    leader.serve(SplitNow.class, commands::split);
    leader.serve(Rebuild.class, commands::rebuild);
  }

  private RecoveryPlan rebuild(Rebuild command) {
    RecoveryPlan recovery = RecoveryPlan.ofShard(orchestrator.view(), command.shard);
    orchestrator.update(view -> {
      if (!RecoveryPlan.ofShard(view, command.shard).survivor().equals(recovery.survivor())) {
        throw refused("the survivors of " + command.shard + " have just changed; try again");
      }
      return recovery.applyTo(view.catalog(), view.now());
    });
    return recovery;
  }

  /** Cuts the token out of its partition, which takes two splits at most, and pins that piece. */
  private Catalog pin(Pin command) {
    String shard = command.shard;
    for (int cuts = 0; shard != null && cuts < 2; cuts++) {
      OperatorEdits.checkPin(orchestrator.view().catalog(), shard);
      Partition partition =
          datastore(orchestrator.view(), command.datastore).partitionOf(command.token);
      Bytes cut = OperatorEdits.nextCut(partition, command.token);
      if (cut != null) {
        long idle = atRest(command.datastore, command.token).id();
        orchestrator.split(command.datastore, idle, cut, "a key in it is being pinned");
      }
    }
    return orchestrator.update(view -> {
      DatastoreDescriptor datastore = datastore(view, command.datastore);
      if (shard != null) {
        OperatorEdits.checkPin(view.catalog(), shard);
      }
      return OperatorEdits.pin(view, datastore, datastore.partitionOf(command.token), shard);
    });
  }

  private Halves split(SplitNow command) {
    Partition whole = choose(command);
    if (atRest(command.datastore, whole.range().from()).id() != whole.id()) {
      throw refused("partition %d has just been split".formatted(whole.id()));
    }
    if (!orchestrator.split(command.datastore, whole.id(), command.at, "an operator asked")) {
      throw refused(
          "partition %d has no median to cut at: it is empty, or nearly all one shard key"
              .formatted(whole.id()));
    }
    ClusterView view = orchestrator.view();
    List<Partition> halves = datastore(view, command.datastore).overlapping(whole.range());
    return new Halves(whole.id(), halves.getFirst().id(), halves.getLast().id(), view.catalog());
  }

  private Partition choose(SplitNow command) {
    ClusterView view = orchestrator.view();
    DatastoreDescriptor datastore = datastore(view, command.datastore);
    if (command.at != null) {
      return datastore.partitionOf(command.at);
    }
    if (command.partition != null) {
      String missing = datastore.name() + " has no partition " + command.partition;
      return datastore
          .partition(command.partition)
          .orElseThrow(() -> new ProblemException(ErrorCode.NOT_FOUND, missing));
    }
    return new ShardLoads(new PlanBuilder(view))
        .all().stream()
            .flatMap(shard -> shard.idle.stream())
            .filter(piece -> piece.datastore().id() == datastore.id())
            .max(Comparator.comparingLong(ShardLoads.SizedPartition::weight))
            .orElseThrow(() ->
                refused(
                    "every partition of %s is busy; try again shortly".formatted(datastore.name())))
            .partition();
  }

  /** The token's partition, once it is idle or the wait is over. */
  private Partition atRest(long datastore, Bytes token) {
    Deadline deadline = Deadline.inMillis(BUSY_MILLIS);
    while (true) {
      ClusterView view = orchestrator.view();
      Partition partition = datastore(view, datastore).partitionOf(token);
      if (!view.catalog().isBusy(partition.id()) || deadline.passed()) {
        return partition;
      }
      deadline.pause(20);
    }
  }

  private static DatastoreDescriptor datastore(ClusterView view, long id) {
    return view.catalog().datastore(id).orElseThrow(ProblemException::datastoreDropped);
  }
}
