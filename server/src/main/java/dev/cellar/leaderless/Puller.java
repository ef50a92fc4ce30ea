package dev.cellar.leaderless;

import dev.cellar.catalog.Directory;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.Wire;
import dev.cellar.raft.Deadline;
import dev.cellar.storage.Groups;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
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
final class Puller {
  private static final int BRANCHES_A_CALL = 64;
  private static final int VERSIONS_A_CALL = 1024;

  /** A branch of a large partition takes a while to read. */
  private static final long CALL_MILLIS = 30_000;

  /** What has been taken for one datastore since the node started; digests count as bytes too. */
  record Taken(long versions, long bytes) {}

  private final Layouts layouts;
  private final Peers peers;
  private final Stores stores;
  private final Directory directory;
  private final Map<Long, Taken> taken = new ConcurrentHashMap<>();

  Puller(Layouts layouts, Peers peers, Stores stores, Directory directory) {
    this.layouts = layouts;
    this.peers = peers;
    this.stores = stores;
    this.directory = directory;
  }

  Taken taken(long datastore) {
    return taken.getOrDefault(datastore, new Taken(0, 0));
  }

  /**
   * Returns the source's copies, as they were at the start, of which this node now has everything.
   * It leaves out those that either node is purging.
   */
  Map<Integer, Copy> pull(Layout layout, Member source, List<Integer> partitions) {
    Store store = stores.of(layout);
    Map<Integer, Floor> floors =
        partitions.stream().collect(Collectors.toMap(it -> it, it -> store.copy(it).floor()));
    Calls.Survey survey = peers.call(source, new Calls.RingSurvey(peers.header(layout), floors));
    count(layout, 0, Wire.encode(survey).length());
    store.raise(
        survey.copies().entrySet().stream()
            .collect(Collectors.toMap(Map.Entry::getKey, it -> it.getValue().floor())));
    Map<Integer, Copy> done = new HashMap<>();
    survey
        .copies()
        .forEach((partition, theirs) -> {
          Copy mine = store.copy(partition);
          if (mine.restsAt(theirs.floor()) && theirs.restsAt(mine.floor())) {
            if (!theirs.isEmpty() && theirs.contents().digest() != mine.contents().digest()) {
              new Descent(layout, store, source, partition, mine.floor())
                  .descend(List.of(Branch.ROOT));
            }
            done.put(partition, theirs);
          }
        });
    return done;
  }

  /** Fetches entries in pages. Those that the holder no longer has are left out. */
  static void fetch(
      Peers peers,
      Layout layout,
      Member holder,
      int partition,
      List<Long> fingerprints,
      @Nullable Floor floor,
      Consumer<List<Entry>> pages) {
    Set<Long> rest = new LinkedHashSet<>(fingerprints);
    while (!rest.isEmpty()) {
      List<Long> asked = rest.stream().limit(VERSIONS_A_CALL).toList();
      Calls.Fetched fetched =
          peers.call(holder, new Calls.RingFetch(peers.header(layout), partition, asked, floor));
      pages.accept(fetched.entries());
      (fetched.more()
              ? fetched.entries().stream().map(entry -> entry.cell().position()).toList()
              : asked)
          .forEach(rest::remove);
    }
  }

  private void count(Layout layout, long versions, long bytes) {
    taken.merge(
        layout.id(),
        new Taken(versions, bytes),
        (a, b) -> new Taken(a.versions + b.versions, a.bytes + b.bytes));
  }

  /** One partition's comparison, depth first, which bounds what it holds in memory. */
  private final class Descent {
    private final Layout layout;
    private final Store store;
    private final Member source;
    private final int partition;
    private final Floor floor;

    Descent(Layout layout, Store store, Member source, int partition, Floor floor) {
      this.layout = layout;
      this.store = store;
      this.source = source;
      this.partition = partition;
      this.floor = floor;
    }

    void descend(List<Branch> branches) {
      for (List<Branch> group : Groups.exact(branches, BRANCHES_A_CALL)) {
        List<Calls.Fan> fans =
            peers.call(
                source,
                new Calls.RingBranches(peers.header(layout), partition, floor, group),
                CALL_MILLIS);
        count(layout, 0, fans.stream().mapToLong(fan -> fan.values().length()).sum());
        Set<Long> missing = new LinkedHashSet<>();
        List<Branch> differing = new ArrayList<>();
        for (int i = 0; i < group.size(); i++) {
          Branch branch = group.get(i);
          long[] theirs = Branch.unpack(fans.get(i).values());
          if (fans.get(i).listed()) {
            LongStream.of(theirs).forEach(missing::add);
            visit(branch, missing::remove);
          } else {
            long[] mine = digests(branch);
            IntStream.range(0, Branch.FAN)
                .filter(digit -> theirs[digit] != mine[digit] && theirs[digit] != 0)
                .mapToObj(branch::child)
                .forEach(differing::add);
          }
        }
        fetch(peers, layout, source, partition, List.copyOf(missing), floor, this::add);
        descend(differing);
      }
    }

    private long[] digests(Branch branch) {
      if (branch.depth() == 0) {
        return store.copy(partition).contents().branches();
      }
      long[] digests = new long[Branch.FAN];
      visit(branch, fingerprint -> digests[branch.digitOf(fingerprint)] ^= fingerprint);
      return digests;
    }

    private void visit(Branch branch, LongConsumer action) {
      store.read(sql -> {
        store.tables().forEachFingerprint(sql, partition, branch, action);
        return true;
      });
    }

    private void add(List<Entry> entries) {
      store.change(transaction -> {
        Layout latest = layouts.require(layout.id(), layout.version());
        if (!transaction.copy(partition).restsAt(floor)) {
          throw CellarException.refused("partition " + partition + " is being purged");
        }
        transaction.add(entries, latest.datastore().settings().keepVersions());
      });
      long bytes = Entry.weight(entries);
      count(layout, entries.size(), bytes);
      long millis = bytes * 1000 / directory.catalog().settings().moveRate();
      Deadline.inMillis(millis).pause(millis);
    }
  }
}
