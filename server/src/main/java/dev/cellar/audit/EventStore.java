package dev.cellar.audit;

import dev.cellar.error.ProblemException;
import dev.cellar.sql.Sql;
import dev.cellar.util.DurableFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.sqlite.SQLiteConfig;

/**
 * One node's copy of the events, in a SQLite file that its first event creates. It is apart from
 * the node's database, so that commands work while that is down, and a copy of a shard leaves it
 * be.
 */
final class EventStore implements AutoCloseable {
  private static final String COLUMNS =
      "time, tiebreak, kind, target, detail, actor, address, node, key_hash, prefix_hash, result";

  private static final List<String> SCHEMA =
      List.of(
          "PRAGMA journal_mode = WAL",
          "PRAGMA synchronous = FULL",
          "BEGIN",
          """
          CREATE TABLE IF NOT EXISTS events (
            arrival INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER, tiebreak INTEGER, kind TEXT,
            target TEXT, detail TEXT, actor TEXT, address TEXT, node TEXT, key_hash INTEGER,
            prefix_hash INTEGER, result TEXT, UNIQUE (time, tiebreak))\
          """,
          "CREATE INDEX IF NOT EXISTS by_kind ON events (kind, time, tiebreak)",
          "CREATE TABLE IF NOT EXISTS sources (id INTEGER PRIMARY KEY, taken INTEGER)",
          "CREATE TABLE IF NOT EXISTS self AS SELECT random() AS id",
          "COMMIT");

  /** The events that reached the store {@code source} after one arrival number, up to another. */
  record Stretch(long source, long after, long through, List<AuditEvent> events) {}

  private interface Work<R> {
    R on(Connection connection) throws SQLException;
  }

  private interface RowReader<R> {
    R read(ResultSet row) throws SQLException;
  }

  private final Path file;
  private final ReentrantLock lock = new ReentrantLock();
  private @Nullable Connection writer;
  private boolean closed;

  EventStore(Path file) {
    this.file = file;
  }

  /** They are on disk when it returns. A known event changes only to gain its result. */
  void add(List<AuditEvent> events) {
    var _ = transact(it -> insert(it, events));
  }

  /** Adds another store's events, and returns up to where this one has them all. */
  long take(Stretch stretch) {
    return transact(it -> {
      long taken = number(it, "SELECT taken FROM sources WHERE id = ?", stretch.source);
      if (stretch.after > taken || stretch.through <= taken) {
        return taken;
      }
      insert(it, stretch.events);
      update(it, "REPLACE INTO sources VALUES (?, ?)", stretch.source, stretch.through);
      return stretch.through;
    });
  }

  Stretch after(long arrival, int limit) {
    if (!Files.exists(file)) {
      return new Stretch(0, arrival, arrival, List.of());
    }
    return transact(it -> {
      String text =
          "SELECT " + COLUMNS + ", arrival FROM events WHERE arrival > ? ORDER BY arrival LIMIT ?";
      var rows =
          query(it, text, row -> Map.entry(row.getLong("arrival"), event(row)), arrival, limit);
      return new Stretch(
          number(it, "SELECT id FROM self"),
          arrival,
          rows.isEmpty() ? arrival : rows.getLast().getKey(),
          rows.stream().map(Map.Entry::getValue).toList());
    });
  }

  /** Newest first. It has a connection of its own, so that a long search holds up no command. */
  List<AuditEvent> find(EventFilter filter) {
    if (!Files.exists(file)) {
      return List.of();
    }
    StringBuilder text =
        new StringBuilder(
            "SELECT " + COLUMNS + " FROM events WHERE (time, tiebreak) < (?, ?) AND time >= ?");
    List<Object> values =
        new ArrayList<>(
            List.of(filter.before().time(), filter.before().tiebreak(), filter.since()));
    BiConsumer<String, List<?>> and =
        (condition, given) -> {
          text.append(" AND ").append(condition);
          values.addAll(given);
        };
    if (!filter.kinds().isEmpty()) {
      and.accept("kind IN " + Sql.placeholders(filter.kinds().size()), filter.kinds());
    }
    filter.except().forEach(kind -> and.accept("kind <> ?", List.of(kind)));
    if (filter.actor() != null) {
      and.accept("actor = ?", List.of(filter.actor()));
    }
    if (filter.target() != null) {
      and.accept("instr(target || '/', ?) = 1", List.of(filter.target() + "/"));
    }
    if (filter.keyHash() != 0) {
      and.accept(
          "(key_hash = ? OR prefix_hash IN " + Sql.placeholders(filter.prefixHashes().size()) + ")",
          Stream.concat(Stream.of(filter.keyHash()), filter.prefixHashes().stream()).toList());
    }
    text.append(" ORDER BY time DESC, tiebreak DESC LIMIT ").append(filter.limit());
    var _ = transact(_ -> true); // The tables exist from here on.
    try (Connection reader = connect()) {
      return query(reader, text.toString(), EventStore::event, values.toArray());
    } catch (SQLException e) {
      throw failure(e);
    }
  }

  /** Deletes up to {@code limit} events from before a time, and returns how many. */
  int purge(long before, int limit) {
    String text =
        "DELETE FROM events WHERE arrival IN (SELECT arrival FROM events WHERE time < ? LIMIT ?)";
    return Files.exists(file) ? transact(it -> update(it, text, before, limit)) : 0;
  }

  @Override
  public void close() {
    lock.lock();
    try {
      closed = true;
      disconnect();
    } finally {
      lock.unlock();
    }
  }

  private <R> R transact(Work<R> work) {
    lock.lock();
    try {
      if (closed) {
        throw ProblemException.unavailable("this node is stopping");
      }
      Connection connection = writer != null ? writer : open();
      R result = work.on(connection);
      connection.commit();
      return result;
    } catch (SQLException | IOException e) {
      disconnect(); // That rolls back, and the next call starts afresh.
      throw failure(e);
    } finally {
      lock.unlock();
    }
  }

  private Connection open() throws SQLException, IOException {
    if (!Files.exists(file)) {
      // SQLite gives its other files the mode of this one.
      DurableFile.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE).close();
      DurableFile.syncFolder(DurableFile.folderOf(file));
    }
    Connection connection = connect();
    writer = connection;
    try (Statement statement = connection.createStatement()) {
      for (String step : SCHEMA) {
        statement.execute(step);
      }
    }
    connection.setAutoCommit(false);
    return connection;
  }

  private Connection connect() throws SQLException {
    return new SQLiteConfig().createConnection("jdbc:sqlite:" + file.toAbsolutePath().toUri());
  }

  private void disconnect() {
    Connection last = writer;
    writer = null;
    try {
      if (last != null) {
        last.close();
      }
    } catch (SQLException _) {
      // All that was committed is on disk.
    }
  }

  private ProblemException failure(Exception cause) {
    Throwable inner = cause.getCause();
    return ProblemException.unavailable(
        "cannot use " + file + ": " + (inner == null ? cause : inner).getMessage());
  }

  private static boolean insert(Connection connection, List<AuditEvent> events)
      throws SQLException {
    for (AuditEvent event : events) {
      AuditEvent.Place place = event.place();
      if (event.result() != AuditEvent.Result.UNKNOWN) {
        // It arrives anew, so that the other copies get the result too.
        update(
            connection,
            "DELETE FROM events WHERE time = ? AND tiebreak = ? AND result = 'UNKNOWN'",
            place.time(),
            place.tiebreak());
      }
      update(
          connection,
          "INSERT OR IGNORE INTO events (" + COLUMNS + ") VALUES " + Sql.placeholders(11),
          place.time(),
          place.tiebreak(),
          event.kind(),
          event.target(),
          event.detail(),
          event.actor(),
          event.address(),
          event.node(),
          event.keyHash(),
          event.prefixHash(),
          event.result().name());
    }
    return true;
  }

  private static AuditEvent event(ResultSet row) throws SQLException {
    return new AuditEvent(
        new AuditEvent.Place(row.getLong("time"), row.getLong("tiebreak")),
        row.getString("kind"),
        row.getString("target"),
        row.getString("detail"),
        row.getString("actor"),
        row.getString("address"),
        row.getString("node"),
        row.getLong("key_hash"),
        row.getLong("prefix_hash"),
        AuditEvent.Result.valueOf(row.getString("result")));
  }

  private static long number(Connection connection, String text, Object... values)
      throws SQLException {
    return query(connection, text, row -> row.getLong(1), values).stream().findAny().orElse(0L);
  }

  private static int update(Connection connection, String text, Object... values)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(text)) {
      return bound(statement, values).executeUpdate();
    }
  }

  private static <R> List<R> query(
      Connection connection, String text, RowReader<R> reader, Object... values)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(text);
        ResultSet rows = bound(statement, values).executeQuery()) {
      List<R> results = new ArrayList<>();
      while (rows.next()) {
        results.add(reader.read(rows));
      }
      return results;
    }
  }

  private static PreparedStatement bound(PreparedStatement statement, Object... values)
      throws SQLException {
    for (int i = 0; i < values.length; i++) {
      statement.setObject(i + 1, values[i]);
    }
    return statement;
  }
}
