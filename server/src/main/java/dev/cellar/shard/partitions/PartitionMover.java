package dev.cellar.shard.partitions;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.catalog.Move;
import dev.cellar.catalog.Node;
import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.partitions.MoveSource.MoveStatus;
import dev.cellar.shard.state.DatastoreDefinition;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.PartitionState.Status;
import dev.cellar.util.BackgroundTasks;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import dev.cellar.util.LeaderJob;
import dev.cellar.util.Loop;
import dev.cellar.util.Throttle;
import dev.cellar.util.Watchlist;
import java.util.Collections;
import java.util.Comparator;
import java.util.Iterator;

/**
 * On a shard's leader: takes its leaving partitions through staging and cut-over. It works from the
 * shard's own state, so a fence is resolved even while the catalog has no leader.
 */
public final class PartitionMover implements AutoCloseable {
  private static final long CALL_MILLIS = 10_000;

  /** A tail this small is copied behind the fence. */
  private static final long TAIL_BYTES = 256 << 10;

  /** Under writes so heavy that the tail never gets small, the cut-over comes after this many. */
  private static final int MAX_TAILS = 20;

  /** Begins a move, or aborts it if that is its phase, and answers where it stands. */
  @JsonTypeName("DriveMove")
  public record DriveMove(Move move) implements Message<MoveStatus> {}

  /** Undoes a release whose target has lost the take-over. */
  @JsonTypeName("TakeBack")
  public record TakeBack(Move move) implements Message<MoveStatus> {}

  private final ClusterDirectory directory;
  private final String address;
  private final BackgroundTasks tasks = new BackgroundTasks();
  private final Watchlist<Long, DatastoreState> leaving =
      new Watchlist<>(it -> it.anyPart(PartitionState::leaving));
  private final Loop loop;

  public PartitionMover(ShardHost host, ClusterDirectory directory, String address) {

    this.directory = directory;
    this.address = address;
    loop = new Loop("mover", new LeaderJob<>(host::replica, ShardReplica::leading, this::look));
    host.serve(DriveMove.class, (drive, replica) -> drive(drive.move, replica));
    host.serve(
        TakeBack.class, (back, replica) -> replica.submit(new MoveSource(back.move)::takeBack));
  }

  public void start() {
    loop.start();
  }

  @Override
  public void close() {
    loop.close();
    tasks.close();
  }

  private MoveStatus drive(Move move, ShardReplica replica) {
    MoveSource source = new MoveSource(move);
    if (move.phase() == Move.Phase.COPYING) {
      MoveStatus status = replica.submit(source::begin);
      loop.wake();
      return status;
    }
    MoveStatus status = replica.submit(context -> source.abort(context, false));
    return status == MoveStatus.UNDER_WAY
        ? conclude(source, replica, ask(move, new MoveTarget.Abandon(move)))
        : status;
  }

  private long look(ShardReplica replica) {
    String from = replica.id().name();
    for (DatastoreState datastore : leaving.in(replica.state().datastores())) {
      DatastoreDefinition definition = datastore.definition();
      for (PartitionState part : datastore.parts()) {
        String to = part.transfer().to();
        if (to != null && part.status() != Status.RELEASED) {
          long id = part.transfer().move();
          Move move = new Move(id, definition.id(), part.id(), from, to, Move.Phase.COPYING);
          tasks.ensure("move " + id, () -> carry(move, replica, definition, part));
        }
      }
    }
    return 100;
  }

  private void carry(
      Move move, ShardReplica replica, DatastoreDefinition definition, PartitionState part) {
    MoveSource source = new MoveSource(move);
    MoveTarget.Progress progress = ask(move, new MoveTarget.Stage(move, definition, part.range()));
    // Only a leader is sure to have the entries that format 1 wrote to an index, with no journal.
    Iterator<String> donors =
        part.extent().bytes() > TAIL_BYTES
                && part.status() == Status.OWNED
                && !DatastoreNames.isIndex(definition.name())
            ? donors(move)
            : Collections.emptyIterator();
    String donor = donors.hasNext() ? donors.next() : address;
    boolean fenced = part.status() == Status.FENCED;
    Throttle throttle = new Throttle(Environment.current().nanoTime());
    for (int tails = 0; progress.status() == MoveStatus.UNDER_WAY; ) {
      if (tasks.closed() || !replica.leading() || source.leaving(replica.state()).isEmpty()) {
        return;
      }

      try {
        progress = ask(move, new MoveTarget.Pull(move, donor, replica.id()));
      } catch (ProblemException e) {
        if (donor.equals(address)) {
          throw e;
        }
        donor = donors.hasNext() ? donors.next() : address;
        continue;
      }
      if (!fenced && progress.position() < part.extent().lastPosition()) {
        pay(throttle, replica, progress.bytes());
        if (progress.level()) {
          donor = donors.hasNext() ? donors.next() : address; // This one trails, perhaps for good.
        }
      } else if (!fenced && progress.level() && !donor.equals(address)) {
        donor = address;
      } else if (!fenced
          && progress.level()
          && (progress.bytes() <= TAIL_BYTES || ++tails == MAX_TAILS)) {
        fenced = replica.submit(source::fence) == MoveStatus.UNDER_WAY;
      }
    }
    conclude(source, replica, progress);
  }

  private static MoveStatus conclude(
      MoveSource source, ShardReplica replica, MoveTarget.Progress target) {
    return replica.submit(context ->
        target.status() == MoveStatus.MOVED
            ? source.release(context)
            : source.abort(context, true));
  }

  /** Only what was there at the start is throttled, or a busy partition might never catch up. */
  private void pay(Throttle throttle, ShardReplica replica, long bytes) {
    long rate =
        directory.catalog().settings().moveRate() / (replica.traffic().latencyRaised() ? 4 : 1);
    throttle.spend((double) bytes);
    Deadline.inNanos(
            throttle.waitNanos((double) Math.max(1, rate), Environment.current().nanoTime()))
        .pause(Integer.MAX_VALUE);
  }

  /**
   * The shard's other replicas, standbys first, which spares its leader the bulk of the reading.
   */
  private Iterator<String> donors(Move move) {
    Catalog catalog = directory.catalog();
    return catalog.nodesOf(move.from()).stream()
        .filter(node -> !node.address().equals(address))
        .sorted(Comparator.comparing(node -> catalog.votersOf(move.from()).includes(node.id())))
        .map(Node::address)
        .toList()
        .iterator();
  }

  private MoveTarget.Progress ask(Move move, Message<MoveTarget.Progress> message) {
    return directory.callLeader(move.to(), message, Deadline.inMillis(CALL_MILLIS));
  }
}
