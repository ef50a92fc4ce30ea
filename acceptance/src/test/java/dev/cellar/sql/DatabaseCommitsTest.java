package dev.cellar.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.error.ProblemException;
import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Commits, snapshots, and whose tables a node may touch. */
class DatabaseCommitsTest extends StorageTestBase {
  DatabaseCommitsTest(Source source) {
    super(source);
  }

  @Test
  void statementsReadTogetherSeeOneCommit() {
    List<Integer> counts =
        database.readTogether(sql -> {
          CellReader reader = new CellReader(sql, TABLE);
          int before = reader.stored(0, 0, 10).size();
          insert(List.of(cell(key("k"), position + 1, null)));
          return List.of(before, reader.stored(0, 0, 10).size());
        });
    assertThat(counts.getLast()).isEqualTo(counts.getFirst());
  }

  @Test
  void cellsStateAndIndexCommitTogetherOrNotAtAll() {
    database.advance(4, sql -> StateTable.put(sql, Map.of("a", Bytes.utf8("4"))));
    assertThatThrownBy(() ->
            database.advance(
                5,
                sql -> {
                  TABLE.insert(sql, List.of(cell(key("k"), 1, Bytes.utf8("1"))));
                  StateTable.put(sql, Map.of("a", Bytes.utf8("5")));
                  sql.execute("SELECT * FROM no_such_table");
                }))
        .isInstanceOf(ProblemException.class);

    assertThat(database.claim(STAMP)).isEqualTo(4);
    assertThat(database.read(StateTable::readAll)).isEqualTo(Map.of("a", Bytes.utf8("4")));
    assertThat(list(reader -> reader.stored(0, 0, 10))).isEmpty();
  }

  @Test
  void aRewoundDatabaseGivesErrorsUntilItIsClaimedAgain() {
    database.advance(9, _ -> {});
    try (Database.Snapshot _ = database.snapshot();
        Database behindItsBack = opener.get()) {
      behindItsBack.claim(STAMP);
      behindItsBack.advance(3, _ -> {});

      assertThatThrownBy(
              () -> {
                // Each snapshot holds a connection, so one of these has not been verified yet.
                try (Database.Snapshot _ = database.snapshot();
                    Database.Snapshot _ = database.snapshot();
                    Database.Snapshot _ = database.snapshot();
                    Database.Snapshot _ = database.snapshot()) {
                  database.read(StateTable::readAll);
                }
              })
          .hasMessageContaining("rewound");
      assertThatThrownBy(() -> database.advance(10, _ -> {})).hasMessageContaining("rewound");
    }
    assertThat(database.claim(STAMP)).isEqualTo(3);
  }

  @Test
  void aSnapshotDoesNotSeeLaterCommits() {
    CellVersion first = cell(key("a"), 1, Bytes.utf8("1"));
    insert(List.of(first));
    try (Database.Snapshot snapshot = database.snapshot()) {
      snapshot.read(StateTable::readAll);
      insert(List.of(cell(key("b"), 1, Bytes.utf8("2"))));
      assertThat(
              snapshot.<List<CellVersion>>read(sql -> new CellReader(sql, TABLE).stored(0, 0, 10)))
          .containsExactly(first);
    }
  }

  @Test
  void anotherNodesNewerOrUnstampedTablesAreLeftAlone() {
    assertThatThrownBy(() -> database.claim(OwnerStamp.of("c-test", "n2", "127.0.0.1:7072")))
        .hasMessageContaining("belongs to node n1");
    database.write(sql -> sql.execute("UPDATE cellar_node SET format = 3"));
    assertThatThrownBy(database::owner).hasMessageContaining("format 3");
    database.write(sql -> sql.execute("DROP TABLE cellar_node"));
    assertThatThrownBy(() -> database.claim(STAMP)).hasMessageContaining("no stamp");
  }

  @Test
  void droppingTakesOnlyTheChosenDatastoresTables() {
    database.write(CellTable.of(8, "other")::create);
    database.write(sql -> sql.execute("CREATE TABLE mine (id INT)"));
    CellTable.dropAll(database, id -> id == 7);
    assertThat(database.read(Sql::tables))
        .containsExactlyInAnyOrder(
            "cellar_node",
            "cellar_state",
            "cellar_requests",
            "cellar_request_packs",
            "cells_8_other",
            "chunks_8",
            "mine");
  }
}
