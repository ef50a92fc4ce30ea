package dev.cellar.leaderless.coordinator;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.ErasedRows;
import dev.cellar.leaderless.PeerCalls;
import dev.cellar.leaderless.ReplicaMessages;
import dev.cellar.leaderless.ReplicatedVersion;
import dev.cellar.leaderless.replica.Format1Hiding;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingLayouts;
import dev.cellar.leaderless.ring.RingMember;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Lifetime;
import dev.cellar.model.Outcome;
import dev.cellar.model.Outcomes;
import dev.cellar.model.Quorum;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.model.Snapshot;
import dev.cellar.shard.cells.ReadHistory;
import dev.cellar.shard.cells.Scan;
import dev.cellar.shard.retention.ErasePrefix;
import dev.cellar.shard.scan.ScanPlace;
import dev.cellar.util.Bytes;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Gets, writes and scans of leaderless datastores, from any node.
 *
 * @param gateway whether this node is off the ring. It then sends only what needs no stamp of its
 *     own.
 * @param r the request's own R, or 0 for the datastore's; and so for {@code w}
 */
public record LeaderlessCells(QuorumWrites writes, boolean gateway, int r, int w) {
  private static final long FORWARD_MILLIS = 3 * PeerCalls.CALL_MILLIS;

  /** A place in the order of keys and versions. */
  public record Mark(CellKey key, long version) implements Comparable<Mark> {
    private static final Comparator<Mark> ORDER =
        Comparator.comparing(Mark::key).thenComparingLong(Mark::version);

    public static Mark of(CellVersion cell) {
      return new Mark(cell.key(), cell.version());
    }

    @Override
    public int compareTo(Mark other) {
      return ORDER.compare(this, other);
    }
  }

  /**
   * One page of all versions.
   *
   * @param next null at the end. It may follow a page with no cells.
   * @param torn the version that the page before ended on is gone. Its tombstone may have been
   *     purged with it, so the earlier pages must not be used.
   */
  public record Versions(List<CellVersion> cells, @Nullable Mark next, boolean torn) {}

  /** The same with a request's own R and W, where 0 leaves one to the datastore. */
  public LeaderlessCells with(int ownR, int ownW) {
    return new LeaderlessCells(writes, gateway, ownR, ownW);
  }

  /** Runs operations whose keys have their tokens. There is an outcome for each, in order. */
  public List<Outcome> run(
      DatastoreDescriptor datastore, List<CellOp> ops, ReadConsistency consistency, long admitted) {
    ops.forEach(op -> check(datastore.settings(), op));
    Quorum quorum = quorum(datastore, consistency);
    List<CellKey> keys =
        ops.stream().filter(op -> !op.writes()).map(CellOp::key).distinct().toList();
    Map<CellKey, Outcome> found =
        keys.isEmpty() ? new HashMap<>() : read(datastore, quorum.r(), it -> it.get(keys));
    Deque<ReplicaMessages.Result> written =
        new ArrayDeque<>(
            write(datastore, ops.stream().filter(CellOp::writes).toList(), quorum.w(), admitted));
    List<Outcome> outcomes = new ArrayList<>();
    long bytes = 0;
    for (CellOp op : ops) {
      ReplicaMessages.Result result = op.writes() ? written.remove() : null;
      Outcome outcome = result != null ? result.outcome() : requireNonNull(found.get(op.key()));
      // The gets ran first, so one that follows a write of its cell is answered from that write.
      if (result != null
          && outcome instanceof Outcome.Written it
          && !it.repeated()
          && found.containsKey(op.key())) {
        CellVersion cell =
            ReplicatedVersion.version(op.key(), 0, it.version(), result.lifetime(), op.body());
        found.put(
            op.key(),
            cell.deleted() ? Outcome.ABSENT : new Outcome.Found(ReplicatedVersion.shown(cell)));
      }
      bytes += outcome instanceof Outcome.Found(var cell) ? cell.weight() : 0;
      outcomes.add(
          outcome instanceof Outcome.Found && bytes > QuorumReads.ANSWER_BYTES
              ? Outcome.ANSWER_FULL
              : outcome);
    }
    return outcomes;
  }

  public Outcome version(
      DatastoreDescriptor datastore,
      CellKey key,
      long version,
      long asOf,
      ReadConsistency consistency) {
    long stamp = version == 0 ? asOf : version;
    int needed = quorum(datastore, consistency).r();
    return read(datastore, needed, it -> it.version(key, stamp, version != 0));
  }

  public ReadHistory.Page history(
      DatastoreDescriptor datastore,
      CellKey key,
      long fromVersion,
      int limit,
      ReadConsistency consistency) {
    int needed = quorum(datastore, consistency).r();
    return read(datastore, needed, it -> it.history(key, fromVersion, limit, false));
  }

  public Scan.Page scan(
      DatastoreDescriptor datastore,
      KeyRange range,
      boolean descending,
      long asOf,
      int limit,
      ReadConsistency consistency) {
    if (descending) {
      datastore.settings().requireLeader("a descending scan");
    }
    int needed = quorum(datastore, consistency).r();
    return Scan.gather(
        ScanPlace.at(range),
        Snapshot.LATEST,
        limit,
        (place, _, cells, bytes) ->
            read(datastore, needed, it -> it.scan(place.rest(), asOf, cells, bytes)));
  }

  /**
   * One page of all versions, with tombstones and {@link ErasedRows} markers, in order of key and
   * version.
   */
  public Versions versions(DatastoreDescriptor datastore, @Nullable Mark after) {
    Mark from = after == null ? new Mark(KeyRange.ALL.from(), 0) : after;
    return read(datastore, quorum(datastore, ReadConsistency.STRONG).r(), it -> it.versions(from));
  }

  /** Stores versions from a backup with their own stamps. It can be repeated. */
  public void restore(DatastoreDescriptor datastore, List<CellVersion> cells) {
    int needed = quorum(datastore, ReadConsistency.STRONG).w();
    for (List<CellVersion> rest = cells; !rest.isEmpty(); ) {
      List<CellVersion> page = CellVersion.fitting(rest, Scan.PAGE_BYTES / 4);
      RingLayout layout = writes.layouts().get(datastore.id());
      // What format 1 has not hidden by now, it never will.
      Format1Hiding hiding = new Format1Hiding(writes.clock().now());
      List<ReplicatedVersion> entries = new ArrayList<>();
      for (CellVersion cell : page) {
        Bytes row = cell.key().row();
        CellKey key = new CellKey(datastore.settings().token(row), row, cell.key().column());
        int partition = layout.homeOf(key).partition();
        Lifetime lifetime = ReplicatedVersion.lifetimeOf(hiding.settled(cell));
        CellVersion restored =
            ReplicatedVersion.version(key, partition, cell.version(), lifetime, cell.body());
        entries.add(new ReplicatedVersion(restored, null));
      }
      writes.storeOrThrow(datastore.id(), entries, needed);
      rest = rest.subList(page.size(), rest.size());
    }
  }

  /** Removes a row with all its history, and returns how many versions that was. */
  public long erase(DatastoreDescriptor datastore, Bytes row, RequestId id) {
    CellKey key = new CellKey(datastore.settings().token(row), row, Bytes.EMPTY);
    return new QuorumErasure(writes)
        .erase(datastore.id(), key, id, quorum(datastore, ReadConsistency.STRONG).w());
  }

  /** Whether an erasure of the row with this id has written its marker. */
  public boolean erased(DatastoreDescriptor datastore, Bytes row, RequestId id) {
    CellKey key = new CellKey(datastore.settings().token(row), row, Bytes.EMPTY);
    int needed = quorum(datastore, ReadConsistency.STRONG).n();
    return writes.earlierStamp(datastore.id(), key, id, needed).isPresent();
  }

  /** The first rows of a range that have any version. It asks every replica, so as to miss none. */
  public ErasePrefix.Rows storedRows(DatastoreDescriptor datastore, KeyRange range, int limit) {
    int needed = quorum(datastore, ReadConsistency.STRONG).n();
    return read(datastore, needed, it -> it.storedRows(range, limit));
  }

  private <R> R read(DatastoreDescriptor datastore, int needed, Function<QuorumReads, R> work) {
    RingLayouts layouts = writes.layouts();
    return layouts.onLatest(
        datastore.id(),
        it -> work.apply(new QuorumReads(layouts, writes.peers(), writes.clock(), it, needed)));
  }

  private List<ReplicaMessages.Result> write(
      DatastoreDescriptor datastore, List<CellOp> ops, int needed, long admitted) {
    if (ops.isEmpty()) {
      return List.of();
    }
    return gateway
        ? forward(writes.layouts().get(datastore.id()), ops, needed, admitted)
        : writes.write(datastore.id(), ops, needed, admitted);
  }

  /** A gateway has no digits of its own for stamps, so one of the replicas coordinates. */
  private List<ReplicaMessages.Result> forward(
      RingLayout layout, List<CellOp> ops, int needed, long admitted) {
    PeerCalls peers = writes.peers();
    Outcomes outcomes =
        new Outcomes(
            ops.stream().map(op -> op.madeRepeatable(ThreadLocalRandom.current())).toList());
    List<RingMember> replicas = peers.byPreference(layout.homeOf(ops.getFirst().key()).current());
    Problem last =
        new Problem(
            ErrorCode.UNAVAILABLE,
            "none of %d replicas answered, and w=%d needs %d"
                .formatted(replicas.size(), needed, needed));
    ReplicaMessages.Header header = peers.header(layout);
    for (RingMember replica : replicas) {
      List<ReplicaMessages.Result> results = new ArrayList<>();
      try {
        long millis = peers.suspected(replica) ? QuorumCall.SUSPECT_MILLIS : FORWARD_MILLIS;
        outcomes.attempt(
            outcomes.all(),
            sent -> {
              var forward = new ReplicaMessages.RingForward(header, sent, needed, admitted);
              results.addAll(peers.call(replica, forward, millis));
              return results.stream().map(ReplicaMessages.Result::outcome).toList();
            });
        List<Outcome> judged = outcomes.list();
        return outcomes.all().stream()
            .map(i -> new ReplicaMessages.Result(judged.get(i), results.get(i).lifetime()))
            .toList();
      } catch (ProblemException e) {
        if (e.code() != ErrorCode.OUTCOME_UNKNOWN && e.code() != ErrorCode.NOT_LEADER) {
          last = e.problem();
          break;
        }
      }
    }
    throw outcomes.fail(outcomes.all(), last).exception();
  }

  private Quorum quorum(DatastoreDescriptor datastore, ReadConsistency consistency) {
    return requireNonNull(datastore.settings().quorum())
        .with(r == 0 && consistency == ReadConsistency.STALE ? 1 : r, w);
  }

  private static void check(DatastoreSettings settings, CellOp op) {
    if (op.kind() == CellOp.Kind.PATCH) {
      settings.requireLeader("a patch");
    } else if (op.kind() == CellOp.Kind.UPDATE) {
      settings.requireLeader("an update");
    } else if (!op.condition().equals(Condition.NONE)) {
      settings.requireLeader("a conditional write");
    } else if (op.version() != 0) {
      settings.requireLeader("writing an explicit version");
    }
  }
}
