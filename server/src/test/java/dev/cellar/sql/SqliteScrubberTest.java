package dev.cellar.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cellar.util.Bytes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SqliteScrubberTest {
  /** Enough for several steps. Each byte is also the mark of a b-tree page. */
  private static final int FILLER_MIB = 20;

  private static final Bytes FILLER = Bytes.utf8("\n".repeat(1 << 20));

  private final Random random = new Random(1);
  private final Map<Long, String> kept = new HashMap<>();
  @TempDir Path folder;
  private Database database;

  @BeforeEach
  void open() {
    database = Database.embedded(folder.resolve("db"));
    database.claim(OwnerStamp.of("cluster", "node", "address"));
    database.write(sql -> {
      sql.execute("CREATE TABLE t (id BIGINT PRIMARY KEY, body BLOB) WITHOUT ROWID");
      sql.execute("CREATE TABLE filler (body BLOB)");
    });
  }

  @AfterEach
  void close() {
    database.close();
  }

  @Test
  void deletedRowsLeaveTheFilesWhileOthersAreWritten() throws IOException {
    insert(3000);
    database.write(sql -> {
      for (int i = 0; i < FILLER_MIB; i++) {
        sql.update("INSERT INTO filler VALUES (?)", FILLER);
      }
    });
    insert(6000);
    database.write(sql -> sql.update("DELETE FROM t WHERE id % 10 = 0"));
    database.read(sql -> sql.query("PRAGMA wal_checkpoint(TRUNCATE)", row -> row.getInt(1)));
    assertThat(filesHoldSecret()).as("SQLite leaves copies of deleted rows").isTrue();

    database.scrub();
    await()
        .atMost(Duration.ofSeconds(40))
        .until(() -> {
          insertKept();
          return !filesHoldSecret();
        });

    // No connection writes a page back from its cache.
    database.write(sql -> sql.update("UPDATE t SET body = CAST(upper(body) AS BLOB)"));
    assertThat(filesHoldSecret()).isFalse();
    assertThat(texts("PRAGMA integrity_check")).containsExactly("ok");
    assertThat(texts("SELECT id || lower(body) FROM t ORDER BY id"))
        .isEqualTo(kept.keySet().stream().sorted().map(id -> id + kept.get(id)).toList());
    List<Bytes> filler =
        database.read(sql -> sql.query("SELECT body FROM filler", row -> Sql.bytes(row, 1)));
    assertThat(filler).hasSize(FILLER_MIB).allMatch(FILLER::equals);
  }

  /** Rows in random order, so that pages are split and balanced. A tenth are secret. */
  private void insert(int rows) {
    database.write(sql -> {
      for (int i = 0; i < rows; i++) {
        insert(sql, random.nextLong(1L << 50));
      }
    });
  }

  private void insertKept() {
    database.write(sql -> insert(sql, 10 * random.nextLong(1L << 46) + 1));
  }

  private void insert(Sql sql, long id) throws SQLException {
    String body = (id % 10 == 0 ? "<secret>" : "<public>").repeat(1 + random.nextInt(40));
    sql.update("INSERT INTO t VALUES (?, ?)", id, Bytes.utf8(body));
    if (id % 10 != 0) {
      kept.put(id, body);
    }
  }

  private List<String> texts(String query) {
    return database.read(sql -> sql.query(query, row -> row.getString(1)));
  }

  private boolean filesHoldSecret() throws IOException {
    return Files.readString(folder.resolve("db-wal"), ISO_8859_1).contains("<secret>")
        || Files.readString(folder.resolve("db"), ISO_8859_1).contains("<secret>");
  }
}
