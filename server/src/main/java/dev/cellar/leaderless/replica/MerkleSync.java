package dev.cellar.leaderless.replica;

import static java.util.Objects.requireNonNull;

import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.PeerCalls;
import dev.cellar.leaderless.ReplicaMessages;
import dev.cellar.leaderless.ReplicaMessages.BranchSummary;
import dev.cellar.leaderless.ReplicatedVersion;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingLayouts;
import dev.cellar.leaderless.ring.RingMember;
import dev.cellar.model.CellVersion;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.cells.Scan;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.Database;
import dev.cellar.sql.Sql;
import dev.cellar.sql.StatementGroups;
import dev.cellar.util.Deadline;
import dev.cellar.util.Parallel;
import dev.cellar.util.Throttle;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Takes from another node the versions that this one lacks. Digests are compared branch by branch,
 * so that what is sent grows with the difference and hardly with the data.
 */
public final class MerkleSync {
  private static final int BRANCHES_A_CALL = 64;
  private static final int VERSIONS_A_CALL = 1024;
  private static final int PARTITIONS_AT_ONCE = 4;
  private static final long COMMIT_BYTES = 256 << 10;

  /** A branch with more fingerprints than this is compared by its children's digests. */
  private static final int MOST_LISTED = 128;

  /** A branch of a large partition takes a while to read. */
  private static final long CALL_MILLIS = 30_000;

  /** What has been taken for one datastore since the node started; digests count as bytes too. */
  record Taken(long versions, long bytes) {}

  private final RingLayouts layouts;
  private final PeerCalls peers;
  private final LocalStores stores;

  private final Map<Long, Taken> taken = new ConcurrentHashMap<>();

  public MerkleSync(RingLayouts layouts, PeerCalls peers, LocalStores stores) {
    this.layouts = layouts;
    this.peers = peers;
    this.stores = stores;
  }

  Taken taken(long datastore) {
    return taken.getOrDefault(datastore, new Taken(0, 0));
  }

  /**
   * Returns the source's copies, as they were at the start, of which this node now has everything.
   * It leaves out those that either node is purging.
   */
  public Map<Integer, CopyState> pull(
      RingLayout layout, RingMember source, List<Integer> partitions) {
    LocalStore store = stores.of(layout);
    Map<Integer, PurgeFloor> floors =
        partitions.stream().collect(Collectors.toMap(it -> it, it -> store.copy(it).floor()));
    ReplicaMessages.Survey survey =
        peers.call(source, new ReplicaMessages.RingSurvey(peers.header(layout), floors));
    count(layout, 0, WireCodec.encode(survey).length());
    store.raise(
        survey.copies().entrySet().stream()
            .collect(Collectors.toMap(Map.Entry::getKey, it -> it.getValue().floor())));
    Map<Integer, CopyState> done = new HashMap<>();
    Queue<Integer> differing = new ConcurrentLinkedQueue<>();
    survey
        .copies()
        .forEach((partition, theirs) -> {
          CopyState mine = store.copy(partition);
          if (mine.restsAt(theirs.floor()) && theirs.restsAt(mine.floor())) {
            if (!theirs.isEmpty() && theirs.contents().digest() != mine.contents().digest()) {
              differing.add(partition);
            }
            done.put(partition, theirs);
          }
        });
    Pull pull = new Pull(layout, store, source, done);
    Parallel.map(
        Collections.nCopies(Math.min(PARTITIONS_AT_ONCE, differing.size()), differing),
        pull::compareAll);
    pull.commit();
    return done;
  }

  /** Fetches entries in pages. Those that the holder no longer has are left out. */
  public static void fetch(
      PeerCalls peers,
      RingLayout layout,
      RingMember holder,
      int partition,
      List<Long> fingerprints,
      @Nullable PurgeFloor floor,
      Consumer<List<ReplicatedVersion>> pages) {
    Set<Long> rest = new LinkedHashSet<>(fingerprints);
    while (!rest.isEmpty()) {
      List<Long> asked = rest.stream().limit(VERSIONS_A_CALL).toList();
      var ask = new ReplicaMessages.RingFetch(peers.header(layout), partition, asked, floor);
      ReplicaMessages.Fetched fetched = peers.call(holder, ask);
      pages.accept(fetched.entries());
      (fetched.more()
              ? fetched.entries().stream().map(ReplicatedVersion::fingerprint).toList()
              : asked)
          .forEach(rest::remove);
    }
  }

  /** Answers the first call of another node's pull. */
  ReplicaMessages.Survey survey(ReplicaMessages.RingSurvey ask, RingLayout layout) {
    LocalStore store = stores.of(layout);
    store.raise(ask.floors());
    List<CopyState> copies = store.settledCopies();
    return new ReplicaMessages.Survey(
        ask.floors().keySet().stream()
            .collect(Collectors.toMap(it -> it, it -> copies.get(it).summary())));
  }

  /** Answers one call of {@link #fetch}. */
  ReplicaMessages.Fetched entries(ReplicaMessages.RingFetch ask, RingLayout layout) {
    LocalStore store = stores.of(layout);
    Database.Query<ReplicaMessages.Fetched> query =
        sql -> {
          CellReader reader = store.tables().reader(sql);
          List<CellVersion> found = reader.at(ask.partition(), ask.fingerprints());
          List<CellVersion> loaded = reader.loadUpTo(found, Scan.PAGE_BYTES);
          return new ReplicaMessages.Fetched(
              store.tables().withReceipts(sql, loaded), loaded.size() < found.size());
        };
    return resting(store, ask.partition(), ask.floor(), query);
  }

  /** Summarises branches for another node to compare. */
  List<BranchSummary> branches(ReplicaMessages.RingBranches ask, RingLayout layout) {
    LocalStore store = stores.of(layout);
    CopyState.Contents contents = store.copy(ask.partition()).contents();
    Database.Query<List<BranchSummary>> query =
        sql -> {
          List<BranchSummary> summaries = new ArrayList<>();
          for (MerkleBranch branch : ask.branches()) {
            summaries.add(
                branch.depth() == 0 && contents.versions() > MOST_LISTED
                    ? new BranchSummary(false, contents.digests())
                    : summary(sql, store.tables(), ask.partition(), branch));
          }
          return summaries;
        };
    return resting(store, ask.partition(), ask.floor(), query);
  }

  private static BranchSummary summary(
      Sql sql, LocalTables tables, int partition, MerkleBranch branch) throws SQLException {
    long[] digests = new long[MerkleBranch.FAN_OUT];
    List<Long> listed = new ArrayList<>();
    LongConsumer visitor =
        fingerprint -> {
          digests[branch.digitOf(fingerprint)] ^= fingerprint;
          if (listed.size() <= MOST_LISTED) {
            listed.add(fingerprint);
          }
        };
    tables.forEachFingerprint(sql, partition, branch, visitor);
    boolean few = listed.size() <= MOST_LISTED;
    long[] values = few ? listed.stream().mapToLong(Long::longValue).toArray() : digests;
    return new BranchSummary(few, MerkleBranch.pack(values));
  }

  /** A copy that is half purged could hand on a version without the tombstone that covers it. */
  private static <T> T resting(
      LocalStore store, int partition, @Nullable PurgeFloor floor, Database.Query<T> query) {
    CopyState before = store.copy(partition);
    T answer = store.read(query);
    CopyState after = store.copy(partition);
    if (floor != null
        && !(before.restsAt(floor) && after.restsAt(floor) && after.filled() >= before.filled())) {
      throw ProblemException.refused("partition " + partition + " is being purged");
    }
    return answer;
  }

  private void count(RingLayout layout, long versions, long bytes) {
    taken.merge(
        layout.id(),
        new Taken(versions, bytes),
        (a, b) -> new Taken(a.versions + b.versions, a.bytes + b.bytes));
  }

  /** One pull from one source. What it fetches is gathered, so small partitions share a commit. */
  private final class Pull {
    private final RingLayout layout;
    private final LocalStore store;
    private final RingMember source;
    private final Map<Integer, CopyState> sourceCopies;
    private final Throttle throttle = new Throttle(System.nanoTime());
    private final List<ReplicatedVersion> entries = new ArrayList<>();
    private long bytes;

    Pull(
        RingLayout layout,
        LocalStore store,
        RingMember source,
        Map<Integer, CopyState> sourceCopies) {
      this.layout = layout;
      this.store = store;
      this.source = source;
      this.sourceCopies = sourceCopies;
    }

    /** Works through a queue of partitions, which other threads take from too. */
    boolean compareAll(Queue<Integer> partitions) {
      for (Integer partition; (partition = partitions.poll()) != null; ) {
        compare(partition, List.of(MerkleBranch.ROOT));
      }
      return true;
    }

    /** It goes depth first, which bounds what it holds in memory. */
    private void compare(int partition, List<MerkleBranch> branches) {
      PurgeFloor floor = floor(partition);
      for (List<MerkleBranch> group : StatementGroups.exact(branches, BRANCHES_A_CALL)) {
        var ask = new ReplicaMessages.RingBranches(peers.header(layout), partition, floor, group);
        List<BranchSummary> summaries = peers.call(source, ask, CALL_MILLIS);
        count(layout, 0, summaries.stream().mapToLong(summary -> summary.values().length()).sum());
        Set<Long> missing = new LinkedHashSet<>();
        List<MerkleBranch> differing = new ArrayList<>();
        for (int i = 0; i < group.size(); i++) {
          MerkleBranch branch = group.get(i);
          long[] theirs = MerkleBranch.unpack(summaries.get(i).values());
          if (summaries.get(i).listed()) {
            LongStream.of(theirs).forEach(missing::add);
            visit(partition, branch, missing::remove);
          } else {
            long[] mine = digests(partition, branch);
            IntStream.range(0, MerkleBranch.FAN_OUT)
                .filter(digit -> theirs[digit] != mine[digit] && theirs[digit] != 0)
                .mapToObj(branch::child)
                .forEach(differing::add);
          }
        }
        fetch(peers, layout, source, partition, List.copyOf(missing), floor, this::add);
        compare(partition, differing);
      }
    }

    private long[] digests(int partition, MerkleBranch branch) {
      if (branch.depth() == 0) {
        return store.copy(partition).contents().branches();
      }
      long[] digests = new long[MerkleBranch.FAN_OUT];
      visit(partition, branch, fingerprint -> digests[branch.digitOf(fingerprint)] ^= fingerprint);
      return digests;
    }

    private void visit(int partition, MerkleBranch branch, LongConsumer action) {
      store.read(sql -> {
        store.tables().forEachFingerprint(sql, partition, branch, action);
        return true;
      });
    }

    private PurgeFloor floor(long partition) {
      return requireNonNull(sourceCopies.get((int) partition)).floor();
    }

    private synchronized void add(List<ReplicatedVersion> page) {
      entries.addAll(page);
      bytes += ReplicatedVersion.weight(page);
      if (bytes >= COMMIT_BYTES) {
        commit();
      }
    }

    synchronized void commit() {
      if (entries.isEmpty()) {
        return;
      }
      store.change(transaction -> {
        RingLayout latest = layouts.require(layout.id(), layout.version());
        if (!entries.stream()
            .map(entry -> entry.cell().partition())
            .allMatch(it -> transaction.copy(it).restsAt(floor(it)))) {
          throw ProblemException.refused("a partition is being purged");
        }
        transaction.add(entries, latest.datastore().settings().keepVersions());
      });
      count(layout, entries.size(), bytes);
      throttle.spend((double) bytes);
      entries.clear();
      bytes = 0;
      long rate = peers.directory().catalog().settings().moveRate();
      Deadline.inNanos(throttle.waitNanos((double) rate, System.nanoTime()))
          .pause(Integer.MAX_VALUE);
    }
  }
}
