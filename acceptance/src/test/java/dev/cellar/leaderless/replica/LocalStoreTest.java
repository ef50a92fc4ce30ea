package dev.cellar.leaderless.replica;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.leaderless.ErasedRows;
import dev.cellar.leaderless.Net;
import dev.cellar.leaderless.ReplicatedVersion;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.model.Quorum;
import dev.cellar.model.RequestId;
import dev.cellar.model.TokenRange;
import dev.cellar.sql.Database;
import dev.cellar.sql.OwnerStamp;
import dev.cellar.sql.StatementGroups;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.Folders;
import dev.cellar.util.Bytes;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class LocalStoreTest {
  private static final DatastoreDescriptor DATASTORE =
      Net.catalog(3, Quorum.majorityOf(3)).datastores().get(Net.NAME);
  private static final RingLayout.Home HOME =
      new RingLayout.Home(0, TokenRange.ALL, List.of(), List.of(), List.of());

  static List<Optional<DatabaseServer.Engine>> engines() {
    return Stream.concat(
            Stream.of(Optional.<DatabaseServer.Engine>empty()),
            DatabaseServer.engines().stream().map(Optional::of))
        .toList();
  }

  @Property(seed = "6", tries = 8)
  void replicasAgreeWhateverTheOrderOfArrival(@ForAll long seed) {
    Random random = new Random(seed);
    List<ReplicatedVersion> entries = new ArrayList<>();
    for (int i = 0; i < 60; i++) {
      // Few keys and stamps, so that some collide.
      entries.add(
          new ReplicatedVersion(
              version(
                  "r" + random.nextInt(4),
                  1 + random.nextInt(12),
                  0,
                  random.nextInt(4) == 0 ? null : "" + random.nextInt(3)),
              null));
    }
    Set<List<CellVersion>> tables = new HashSet<>();
    for (int replica = 0; replica < 2; replica++) {
      try (Database database = open(Optional.empty())) {
        LocalStore store = new LocalStore(database, DATASTORE, 0, () -> 0);
        Collections.shuffle(entries, random);
        for (List<ReplicatedVersion> group : StatementGroups.exact(entries, 16)) {
          store.change(transaction -> transaction.add(group, 0));
        }
        tables.add(checkedRows(store));
      }
    }
    assertThat(tables).hasSize(1);
  }

  @Test
  void onlyAnErasureHasTheDatabaseFileScrubbed() {
    Path folder = Folders.temporary("store");
    try (Database database = Database.embedded(folder.resolve("db"))) {
      database.claim(OwnerStamp.of("c", "n1", "n1:1"));
      LocalStore store = new LocalStore(database, DATASTORE, 0, () -> 0);
      CellVersion cell = version("r", 1, 0, "1");
      store.change(transaction -> transaction.add(List.of(new ReplicatedVersion(cell, null)), 0));
      store.scrub(); // The first is for what a crash may have left.
      await().atMost(Duration.ofMinutes(1)).until(() -> Files.size(folder.resolve("db-wal")) == 0);

      store.change(transaction -> transaction.purge(List.of(cell)));
      store.scrub();
      await().during(Duration.ofMillis(600)).until(() -> Files.size(folder.resolve("db-wal")) > 0);

      CellVersion marker =
          ReplicatedVersion.version(ErasedRows.markerKey(cell.key()), 0, 2, Lifetime.ENDLESS, null);
      store.change(transaction -> transaction.add(List.of(new ReplicatedVersion(marker, null)), 0));
      store.scrub();
      await().atMost(Duration.ofMinutes(1)).until(() -> Files.size(folder.resolve("db-wal")) == 0);
    }
  }

  @ParameterizedTest
  @MethodSource("engines")
  void aSweepRemovesWhatTheFloorCoversAndUncoversNothing(Optional<DatabaseServer.Engine> engine) {
    List<CellVersion> cells =
        new ArrayList<>(
            List.of(
                version("deleted", 1, 0, "1"),
                version("deleted", 2, 0, null),
                version("deletedLately", 1, 0, "1"),
                version("deletedLately", 9000, 0, null),
                version("expired", 1, 0, "1"),
                version("expired", 2, 50, "2"),
                version("expired", 3, 0, "3"),
                version("expiresLater", 1, 0, "1"),
                version("expiresLater", 2, 8000, "2"),
                version("many", 1, 0, "1"),
                version("many", 2, 0, "2"),
                version("many", 3, 0, "3"),
                version("many", 9000, 0, "4")));
    for (int i = 1; i <= 2100; i++) {
      cells.add(version("long", i, 0, "0"));
      cells.add(version("longAndDeleted", i, 0, i == 2099 ? null : "0"));
    }
    try (Database database = open(engine)) {
      LocalStore store = new LocalStore(database, DATASTORE, 0, () -> 0);
      store.change(transaction -> {
        transaction.add(cells.stream().map(cell -> new ReplicatedVersion(cell, null)).toList(), 2);
        transaction.update(
            0,
            copy ->
                copy.with(copy.purging().reaching(5000, 5000))
                    .raisedTo(new PurgeFloor(5000, 2, 0)));
      });
      new FloorSweep(store, HOME).run();
      assertThat(checkedRows(store))
          .map(cell -> cell.key().row().text() + "@" + cell.version())
          .containsExactlyInAnyOrder(
              "deletedLately@1",
              "deletedLately@9000",
              "expired@3",
              "expiresLater@1",
              "expiresLater@2",
              "many@2",
              "many@3",
              "many@9000",
              "long@2099",
              "long@2100",
              "longAndDeleted@2100");
      assertThat(store.copy(0).purging().due()).isEqualTo(8000);
      assertThat(new LocalStore(database, DATASTORE, store.commits(), () -> 0).copies())
          .isEqualTo(store.copies());
    }
  }

  @ParameterizedTest
  @MethodSource("engines")
  void aRequestIdTravelsWithItsVersionUntilItLapses(Optional<DatabaseServer.Engine> engine) {
    CellVersion cell = version("r", 10, 0, "1");
    long until = 10 + RequestId.Lifetime.RETRY.micros();
    ReplicatedVersion entry =
        new ReplicatedVersion(
            cell,
            new ReplicatedVersion.Receipt(
                Bytes.wrap(new byte[16]), 5, 10, cell.position(), 0, until));
    try (Database database = open(engine)) {
      LocalStore store = new LocalStore(database, DATASTORE, 0, () -> 0);
      LocalTables tables = store.tables();
      store.change(transaction -> transaction.add(List.of(entry), 0));
      List<ReplicatedVersion> fetched =
          store.read(sql ->
              tables.withReceipts(sql, tables.reader(sql).at(0, List.of(1L, cell.position()))));
      assertThat(fetched).containsExactly(entry);
      store.change(transaction ->
          tables.deleteReceipts(
              transaction.sql(), tables.lapsed(transaction.sql(), until, 10).getLast()));
      assertThat(
              store.<List<ReplicatedVersion>>read(sql -> tables.withReceipts(sql, List.of(cell))))
          .containsExactly(new ReplicatedVersion(cell, null));
    }
  }

  @ParameterizedTest
  @MethodSource("engines")
  void aSweepTakesAnExpiredBodyAndLeavesOlderVersionsCovered(
      Optional<DatabaseServer.Engine> engine) {
    List<CellVersion> cells =
        new ArrayList<>(
            List.of(
                version("kept", 1, 0, "1"),
                expiring("kept", 2),
                expiring("kept", 3),
                version("kept", 4, 0, "4"),
                expiring("kept", 5),
                expiring("gone", 1),
                expiring("gone", 2),
                version("hiddenByFormat1", 1, 0, "1"),
                version("hiddenByFormat1", 2, 100, "2"),
                version("expiredSinceFormat1", 1, 0, "1"),
                version("expiredSinceFormat1", 2, 101, "2"),
                version("long", 1, 0, "1")));
    for (int i = 2; i <= 2100; i++) {
      cells.add(expiring("long", i));
    }

    try (Database database = open(engine)) {
      LocalStore store = new LocalStore(database, DATASTORE, 0, () -> 0);
      store.change(transaction ->
          transaction.add(
              cells.stream().map(cell -> new ReplicatedVersion(cell, null)).toList(), 0));
      for (long floor : List.of(5000L, 6000L)) {
        store.change(transaction ->
            transaction.update(
                0,
                copy ->
                    copy.with(copy.purging().reaching(floor, floor))
                        .raisedTo(new PurgeFloor(floor, 0, 100))));
        new FloorSweep(store, HOME).run();

        assertThat(checkedRows(store))
            .map(cell ->
                cell.key().row().text() + "@" + cell.version() + (cell.deleted() ? " empty" : ""))
            .containsExactlyInAnyOrder(
                "kept@1",
                "kept@2 empty",
                "kept@4",
                "kept@5 empty",
                "expiredSinceFormat1@1",
                "expiredSinceFormat1@2 empty",
                "long@1",
                "long@2 empty");
        assertThat(store.copy(0).purging().due()).isEqualTo(Long.MAX_VALUE);
      }
    }
  }

  @Test
  void removalGainsOnTheWritesBetweenItsCommits() {
    try (Database database = open(Optional.empty())) {
      LocalStore store = new LocalStore(database, DATASTORE, 0, () -> 0);
      RemovalBatchSize pace = new RemovalBatchSize(store);
      List<ReplicatedVersion> entries =
          IntStream.range(1, 1501)
              .mapToObj(i -> new ReplicatedVersion(version("r" + i, 1, 0, "1"), null))
              .toList();
      store.change(transaction -> transaction.add(entries, 0));

      assertThat(pace.rows()).isGreaterThan(entries.size());
    }
  }

  @Test
  void aRewoundDatabaseIsNotTrusted() {
    try (Database database = open(Optional.empty())) {
      LocalStore store = new LocalStore(database, DATASTORE, 0, () -> 0);
      store.change(transaction ->
          transaction.add(List.of(new ReplicatedVersion(version("r", 1, 0, "1"), null)), 0));
      assertThat(store.copy(0).filled()).isPositive();
      database.write(sql -> sql.execute("UPDATE " + store.tables().copies() + " SET commits = 1"));
      assertThatThrownBy(() -> store.read(_ -> true)).hasMessageContaining("rewound");
      assertThat(store.copies()).allMatch(copy -> copy.filled() == 0);
      assertThat(checkedRows(store)).hasSize(1);
    }
  }

  /** The table, once it has been checked against its digest. */
  private static List<CellVersion> checkedRows(LocalStore store) {
    List<CellVersion> rows = store.read(sql -> store.tables().reader(sql).stored(-1, 0, 10_000));
    assertThat(store.copy(0).contents()).isEqualTo(CopyState.Contents.NONE.plus(rows, 1, 0));
    return rows;
  }

  private static CellVersion version(String row, long version, long expires, String body) {
    return ReplicatedVersion.version(
        new CellKey(Bytes.utf8(row), Bytes.utf8(row), Bytes.utf8("c")),
        0,
        version,
        new Lifetime(expires, Lifetime.Source.UNRECORDED),
        body == null ? null : Bytes.utf8(body));
  }

  private static CellVersion expiring(String row, long version) {
    return ReplicatedVersion.version(
        version(row, version, 0, "0").key(),
        0,
        version,
        new Lifetime(50, Lifetime.Source.WRITE),
        Bytes.utf8("0"));
  }

  private static Database open(Optional<DatabaseServer.Engine> engine) {
    Database database =
        engine
            .map(it -> Database.connect(DatabaseServer.shared(it).newDatabaseUrl()))
            .orElseGet(() -> Database.embedded(Folders.temporary("store").resolve("db")));
    database.claim(OwnerStamp.of("c", "n1", "n1:1"));
    return database;
  }
}
