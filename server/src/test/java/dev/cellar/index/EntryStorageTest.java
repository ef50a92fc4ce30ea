package dev.cellar.index;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.catalog.Partition;
import dev.cellar.model.CellKey;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.IndexEntries;
import dev.cellar.model.IndexEntry;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Partitioning;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.model.TokenRange;
import dev.cellar.shard.EntryPage;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.Rig;
import dev.cellar.shard.partitions.ConfigureDatastore;
import dev.cellar.shard.sequencer.Sequencer;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.DatastoreDefinition;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** One shard of an index, on a real store, against a map of what was written. */
class EntryStorageTest {
  private static final long INDEX = 5;
  private static final long PARTITION = 6;
  private static final KeyRange RANGE = KeyRange.of(new TokenRange(Bytes.EMPTY, Bytes.utf8("z")));

  private final Rig rig = new Rig();
  private final Sequencer sequencer = rig.leadAlone();

  @BeforeEach
  void create() {
    DatastoreDefinition index =
        new DatastoreDefinition(INDEX, "t:index:i", 1, DatastoreSettings.of(Partitioning.RANGE, 1));
    List<Partition> whole = List.of(new Partition(PARTITION, TokenRange.ALL, "s1", null));
    submit(new ConfigureDatastore(index, whole, false)::decide);
  }

  @AfterEach
  void close() {
    sequencer.close();
    rig.close();
  }

  @Test
  void changesInAnyOrderAndRepeatedGiveEveryEntryOfAnySnapshot() {
    Random random = new Random(3);
    List<IndexEntry> history = new ArrayList<>();
    for (int round = 0; round < 60; round++) {
      List<IndexEntry> sent = new ArrayList<>();
      for (int i = 0; i < 8; i++) {
        history.add(entry(random.nextInt(40), history.size() + 1, random.nextInt(3) > 0));
        sent.add(history.getLast());
        sent.add(history.get(random.nextInt(history.size())));
      }
      Collections.shuffle(sent, random);
      for (int i = 0; i < sent.size(); i += 4) {
        write(sent.subList(i, i + 4), 1);
        if (random.nextInt(4) == 0) {
          rig.store.flush();
        }
      }
      for (long time : List.of((long) history.size(), random.nextLong(history.size()) + 1)) {
        Map<CellKey, IndexEntry> then = new HashMap<>();
        history.subList(0, (int) time).forEach(entry -> then.put(entry.key(), entry));
        then.values().removeIf(IndexEntry::dead);
        List<IndexEntry> read = readAll(time, random.nextBoolean(), random.nextBoolean() ? 3 : 50);
        assertThat(read)
            .extracting(IndexEntry::key)
            .doesNotHaveDuplicates()
            .containsAll(then.keySet());
        assertThat(read)
            .filteredOn(entry -> !entry.dead() && entry.version() <= time)
            .isSubsetOf(then.values());
      }
    }
    rig.store.flush();
    assertThat(readAll(history.size(), false, 50))
        .isNotEmpty()
        .allMatch(entry -> !entry.dead() && entry.version() <= history.size());
  }

  @Test
  void aFreshReadPassesOverNoRemovedEntry() {
    write(IntStream.range(0, 500).mapToObj(i -> entry(i, 1, true)).toList(), 1);
    rig.store.flush();
    write(IntStream.range(0, 500).mapToObj(i -> entry(i, 2, false)).toList(), 2);
    rig.store.flush();
    assertThat(read(List.of(RANGE), 2, false, 5))
        .isEqualTo(new ReadEntries.Found(IndexEntries.NONE, null));
    assertThat(readAll(1, false, 100)).hasSize(500);
  }

  @Test
  void aWriteThatAPurgedRemovalOvertookIsRefused() {
    write(List.of(entry(1, 7, false)), 7);
    rig.store.flush();
    EntryPage dead = EntryPage.read(view(), INDEX, true, KeyRange.ALL);
    assertThat(dead.purge(PARTITION, IndexEntry.DEAD_MICROS)).isEmpty();
    submit(context -> {
      context.emit(dead.purge(PARTITION, 2 * IndexEntry.DEAD_MICROS).orElseThrow());
      return true;
    });
    rig.store.flush();

    assertThat(EntryPage.read(view(), INDEX, true, KeyRange.ALL).entries()).isEmpty();
    assertThatThrownBy(() -> write(List.of(entry(1, 5, true)), 6)).hasMessageContaining("too long");
  }

  private List<IndexEntry> readAll(long time, boolean descending, int limit) {
    List<IndexEntry> all = new ArrayList<>();
    for (List<KeyRange> rest = List.of(RANGE); !rest.isEmpty(); ) {
      ReadEntries.Found found = read(rest, time, descending, limit);
      all.addAll(found.entries().list());
      rest =
          found.boundary() == null
              ? List.of()
              : ReadEntries.rest(rest, found.boundary(), descending);
    }
    assertThat(all)
        .isSortedAccordingTo(descending ? IndexEntry.BY_KEY.reversed() : IndexEntry.BY_KEY);
    return all;
  }

  private ReadEntries.Found read(List<KeyRange> ranges, long time, boolean descending, int limit) {
    return new ReadEntries(INDEX, ranges, descending, limit, new Snapshot(time, time, false))
        .read(view(), rig.store);
  }

  private ReadView view() {
    return new ReadView(rig.store, rig.store.latest(), ReadConsistency.STRONG, 0, 0);
  }

  private void write(List<IndexEntry> entries, long madeAt) {
    List<IndexEntry> sorted = entries.stream().sorted(IndexEntry.BY_KEY).toList();
    submit(new WriteEntries(INDEX, new IndexEntries(sorted), madeAt, false));
  }

  private void submit(ShardOperation<Boolean> operation) {
    sequencer.submit(operation, Deadline.inMillis(60_000));
  }

  private static IndexEntry entry(int number, long version, boolean live) {
    CellKey key =
        new CellKey(
            Bytes.utf8("k" + number % 3), Bytes.utf8("r" + number % 2), Bytes.utf8("c" + number));
    return live
        ? IndexEntry.of(key, version, 0, Bytes.ofLong(version))
        : IndexEntry.of(key, version, version + IndexEntry.DEAD_MICROS, null);
  }
}
