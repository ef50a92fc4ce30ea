package dev.cellar.leaderless;

import dev.cellar.catalog.Directory;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellarException;
import dev.cellar.raft.Message;
import dev.cellar.shard.Scan;
import dev.cellar.storage.CellReader;
import dev.cellar.storage.Database;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Serves what other nodes ask of this node's copies. */
record Replica(Layouts layouts, Peers peers, Stores stores, Directory directory, RingClock clock) {
  /** A branch with more fingerprints than this is compared by its children's digests. */
  private static final int MOST_LISTED = 128;

  void serve(Committer committer, Puller puller, Purger purger, Hints hints) {
    Claims claims = new Claims();
    on(
        Calls.RingHeads.class,
        Calls.RingHeads::header,
        (ask, layout) -> reads(layout).heads(ask, claims, clock.ownMicros()));
    on(
        Calls.RingHistory.class,
        Calls.RingHistory::header,
        (ask, layout) -> reads(layout).history(ask));
    on(Calls.RingScan.class, Calls.RingScan::header, (ask, layout) -> reads(layout).scan(ask));
    on(
        Calls.RingVersions.class,
        Calls.RingVersions::header,
        (ask, layout) -> reads(layout).versions(ask));
    on(
        Calls.RingStore.class,
        Calls.RingStore::header,
        (ask, layout) -> store(ask.entries(), layout, committer, claims));
    on(
        Calls.RingFence.class,
        Calls.RingFence::header,
        (ask, layout) -> {
          ask.fences().forEach(fence -> claims.fence(layout.id(), fence));
          return true;
        });
    on(Calls.RingRow.class, Calls.RingRow::header, (ask, layout) -> reads(layout).row(ask));
    on(
        Calls.RingErase.class,
        Calls.RingErase::header,
        (ask, layout) -> erase(ask.marker(), layout, committer, hints));
    on(Calls.RingFetch.class, Calls.RingFetch::header, this::fetch);
    on(Calls.RingBranches.class, Calls.RingBranches::header, this::branches);
    on(Calls.RingSurvey.class, Calls.RingSurvey::header, this::survey);
    on(
        Calls.RingPull.class,
        Calls.RingPull::header,
        (ask, layout) -> Set.copyOf(puller.pull(layout, ask.source(), ask.partitions()).keySet()));
    on(Calls.RingSeal.class, Calls.RingSeal::header, purger::seal);
  }

  /** Catches up with a sender that knows a newer ring, or a datastore that is new. */
  void catchUp(Calls.Header header) {
    if (header.epoch() > directory.catalog().epoch()
        && layouts.find(header.datastore()).filter(it -> it.version() == header.ring()).isEmpty()) {
      peers.learnCatalog(header.address());
    }
  }

  /** An answer is given only if the sender's ring was this node's from start to end. */
  private <R, M extends Message<R>> void on(
      Class<M> type, Function<M, Calls.Header> headerOf, BiFunction<M, Layout, R> handler) {
    peers.serve(
        type,
        message -> {
          Calls.Header header = headerOf.apply(message);
          catchUp(header);
          R reply = handler.apply(message, layouts.require(header.datastore(), header.ring()));
          layouts.require(header.datastore(), header.ring());
          return reply;
        });
  }

  private ReplicaReads reads(Layout layout) {
    return new ReplicaReads(peers.self(), layout, stores.of(layout));
  }

  private Calls.Stored store(
      List<Entry> entries, Layout layout, Committer committer, Claims claims) {
    List<Copy> before = stores.of(layout).copies();
    Set<Long> dropped = committer.commit(layout, entries);
    List<Layout.Home> homes =
        entries.stream().map(entry -> layout.home(entry.cell().partition())).toList();
    return new Calls.Stored(reads(layout).whole(homes, before), dropped, claims.above(entries));
  }

  /** {@link Upkeep} then clears the database's files, which can take longer than a call may. */
  private boolean erase(Cell marker, Layout layout, Committer committer, Hints hints) {
    hints.erase(layout.id(), List.of(marker));
    Store store = stores.of(layout);
    if (layout.home(marker.partition()).includes(peers.self())
        || !store.copy(marker.partition()).isEmpty()) {
      committer.commit(layout, List.of(new Entry(marker, null)));
      if (store.copy(marker.partition()).uncleared() > 0) {
        Clearing.ofRow(store, marker.key());
      }
    }
    return true;
  }

  private Calls.Survey survey(Calls.RingSurvey ask, Layout layout) {
    Store store = stores.of(layout);
    store.raise(ask.floors());
    List<Copy> copies = store.settledCopies();
    return new Calls.Survey(
        ask.floors().keySet().stream()
            .collect(Collectors.toMap(it -> it, it -> copies.get(it).summary())));
  }

  private Calls.Fetched fetch(Calls.RingFetch ask, Layout layout) {
    Store store = stores.of(layout);
    return resting(
        store,
        ask.partition(),
        ask.floor(),
        sql -> {
          CellReader reader = store.tables().reader(sql);
          List<Cell> found = reader.at(ask.partition(), ask.fingerprints());
          List<Cell> loaded = reader.loadUpTo(found, Scan.PAGE_BYTES);
          return new Calls.Fetched(
              store.tables().withReceipts(sql, loaded), loaded.size() < found.size());
        });
  }

  private List<Calls.Fan> branches(Calls.RingBranches ask, Layout layout) {
    Store store = stores.of(layout);
    Copy.Contents contents = store.copy(ask.partition()).contents();
    return resting(
        store,
        ask.partition(),
        ask.floor(),
        sql -> {
          List<Calls.Fan> fans = new ArrayList<>();
          for (Branch branch : ask.branches()) {
            if (branch.depth() == 0 && contents.versions() > MOST_LISTED) {
              fans.add(new Calls.Fan(false, contents.digests()));
              continue;
            }
            long[] digests = new long[Branch.FAN];
            List<Long> listed = new ArrayList<>();
            store
                .tables()
                .forEachFingerprint(
                    sql,
                    ask.partition(),
                    branch,
                    fingerprint -> {
                      digests[branch.digitOf(fingerprint)] ^= fingerprint;
                      if (listed.size() <= MOST_LISTED) {
                        listed.add(fingerprint);
                      }
                    });
            boolean few = listed.size() <= MOST_LISTED;
            fans.add(
                new Calls.Fan(
                    few,
                    Branch.pack(
                        few ? listed.stream().mapToLong(Long::longValue).toArray() : digests)));
          }
          return fans;
        });
  }

  /** A copy that is half purged could hand on a version without the tombstone that covers it. */
  private static <T> T resting(
      Store store, int partition, @Nullable Floor floor, Database.Query<T> query) {
    Copy before = store.copy(partition);
    T answer = store.read(query);
    Copy after = store.copy(partition);
    if (floor != null
        && !(before.restsAt(floor) && after.restsAt(floor) && after.filled() >= before.filled())) {
      throw CellarException.refused("partition " + partition + " is being purged");
    }
    return answer;
  }
}
