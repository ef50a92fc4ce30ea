package dev.cellar.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.model.TokenRange;
import dev.cellar.rpc.Rpc;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CatalogDiffTest {
  private static final Catalog FOUNDED = Catalog.founded("c", "a:1", "", "");

  private final Random random = new Random(1);

  @Test
  void aDiffLeadsFromAnyCatalogToAnyOther() {
    List<Catalog> history = new ArrayList<>(List.of(FOUNDED));
    for (int i = 0; i < 400; i++) {
      // Some fork from an earlier one, as after a recovery.
      Catalog next = edited(history.get(Math.max(0, history.size() - 1 - (i % 9 == 0 ? 3 : 0))));
      Catalog other = history.get(random.nextInt(history.size()));
      assertThat(sent(CatalogDiff.between(other, next)).applyTo(other)).isEqualTo(next);
      assertThat(sent(CatalogDiff.between(next, other)).applyTo(next)).isEqualTo(other);
      checkIndexes(CatalogDiff.between(other, next).applyTo(other));
      history.add(next);
    }
    assertThat(history.getLast().events()).hasSize(Catalog.KEPT_EVENTS);
  }

  @Test
  void itsSizeDoesNotGrowWithTheCatalog() {
    CatalogEditor edit = FOUNDED.edit();
    for (int i = 0; i < 2000; i++) {
      edit.put(datastore(edit, "d" + i)).attach("a" + i, Bytes.ofLong(i)).log(i, "kind", "detail");
    }
    Catalog large = edit.done();
    CatalogEditor more = large.edit();
    Catalog next = more.put(datastore(more, "new")).done(0, "kind", "detail");
    assertThat(WireCodec.encode(CatalogDiff.between(large, next)).length()).isLessThan(1500);
  }

  @Test
  void aNodeAtTheSameEpochOfAnotherHistoryIsSentTheWhole() {
    Catalog ours = FOUNDED.edit().skipLostHistory().recovered(1).done();
    Catalog theirs = FOUNDED.edit().skipLostHistory().recovered(2).done();
    Catalog next = edited(ours);
    var directory = new ClusterDirectory(new Rpc("a:1", null), ours, null, List::of);
    assertThat(directory.diff(theirs.version(), next).applyTo(theirs)).isEqualTo(next);
    assertThatThrownBy(() -> directory.diff(ours.version(), next).applyTo(theirs))
        .hasMessageContaining("does not fit");
  }

  @Test
  void aNodesFileHoldsEachCatalogThatItAccepts(@TempDir Path folder) {
    Path file = folder.resolve("catalog");
    var directory = new ClusterDirectory(new Rpc("a:1", null), FOUNDED, file, List::of);
    for (int i = 0; i < 40; i++) {
      Catalog next = edited(directory.catalog());
      directory.accept(next);
      assertThat(CatalogFile.read(file)).contains(next);
    }
  }

  private static void checkIndexes(Catalog catalog) {
    List<DatastoreDescriptor> all = List.copyOf(catalog.datastores().values());
    assertThat(all.stream().map(DatastoreDescriptor::id).toList()).isSorted();
    assertThat(catalog.datastore(catalog.nextId())).isEmpty();
    all.forEach(it -> assertThat(catalog.datastore(it.id())).contains(it));
    assertThat(catalog.partitionsOn("s1")).isEqualTo(all.size());
    assertThat(catalog.ownedBy(1))
        .containsExactlyInAnyOrderElementsOf(all.stream().filter(it -> it.owner() == 1).toList());
  }

  private Catalog edited(Catalog catalog) {
    CatalogEditor edit = catalog.edit();
    for (int i = 0; i < 3; i++) {
      String name = "x" + random.nextInt(12);
      DatastoreDescriptor hidden = catalog.datastores().get("restoring:1:" + name);
      switch (random.nextInt(8)) {
        case 0, 1 -> edit.put(datastore(edit, name));
        case 2 -> edit.put(datastore(edit, "restoring:1:" + name));
        case 3 -> edit.removeDatastore(name);
        case 4 -> edit.attach(name, random.nextBoolean() ? null : Bytes.ofLong(random.nextLong()));
        case 5 -> edit.put(Node.spare(name, "b:" + random.nextInt(9), "", ""));
        default -> {
          if (hidden != null) {
            edit.put(hidden.revealed()).removeDatastore(hidden.name());
          }
        }
      }
      edit.log(random.nextInt(2), "kind", "detail");
    }
    return edit.done();
  }

  private DatastoreDescriptor datastore(CatalogEditor edit, String name) {
    return new DatastoreDescriptor(
        edit.newId(),
        name,
        random.nextInt(3),
        DatastoreDescriptor.State.READY,
        1,
        DatastoreSettings.of(Partitioning.HASH, 1),
        Map.of(),
        List.of(new Partition(edit.newId(), TokenRange.evenly(1).getFirst(), "s1", null)));
  }

  private static CatalogDiff sent(CatalogDiff diff) {
    return WireCodec.decode(WireCodec.encode(diff), CatalogDiff.class);
  }
}
