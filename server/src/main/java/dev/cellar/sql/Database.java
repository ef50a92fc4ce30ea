package dev.cellar.sql;

import static java.util.Objects.requireNonNull;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.pool.HikariPool;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Blocking;
import dev.cellar.util.TimeSpent;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * A node's database. SQL errors surface as {@link ErrorCode#UNAVAILABLE}.
 *
 * <p>Invariant: no connection is used before it has shown this node's stamp and an applied index at
 * least as high as the last one committed. So a server that comes back emptied or rewound gives
 * errors, not wrong answers, until {@link #claim} starts over from what it really holds.
 *
 * <p>A running server's settings can be changed too. So no commit is reported, and no applied index
 * is claimed, unless the server still makes its commits durable afterwards.
 */
public final class Database implements AutoCloseable {
  private static final int CONNECTIONS = 16;

  /** The rest are for writing and for copies, which a flood of reads must not starve. */
  private static final int READERS = 10;

  /** A node that writes nothing notices a change to its server within this time. */
  private static final long VERIFIED_NANOS = TimeUnit.SECONDS.toNanos(5);

  private final Dialect dialect;
  private final HikariDataSource pool;
  private final String engine;
  private final Semaphore readers = new Semaphore(READERS, true);
  private final ReentrantLock soleWriter = new ReentrantLock(true);

  /** When each connection was last verified, by {@link System#nanoTime}. */
  private final Map<Connection, Long> verified = Collections.synchronizedMap(new WeakHashMap<>());

  private final KeptQueries.OfPool queries = new KeptQueries.OfPool();
  private final AtomicLong commitsBegun = new AtomicLong();
  private final AtomicLong commitsEnded = new AtomicLong();

  private @Nullable SqliteScrubber scrubber;
  private volatile @Nullable OwnerStamp stamp;
  private volatile long applied = -1;

  /** Work on a connection that yields a value. */
  public interface Query<T extends @Nullable Object> {
    T run(Sql sql) throws SQLException;
  }

  /** Work on a connection. */
  public interface Change {
    void run(Sql sql) throws SQLException;
  }

  /** A view of the database that does not change. One thread uses it at a time. */
  public static final class Snapshot implements AutoCloseable {
    private final Connection connection;
    private final Sql sql;

    private Snapshot(Connection connection, Sql sql) {
      this.connection = connection;
      this.sql = sql;
    }

    public <T extends @Nullable Object> T read(Query<T> query) {
      try {
        return query.run(sql);
      } catch (SQLException e) {
        throw failed(e);
      }
    }

    @Override
    public void close() {
      try (connection) {
        connection.rollback();
      } catch (SQLException e) {
        throw failed(e);
      }
    }
  }

  private Database(Dialect dialect) {
    this(dialect, pool(dialect));
  }

  /** It closes the pool when it is closed. */
  Database(Dialect dialect, HikariDataSource pool) {
    this.dialect = dialect;
    this.pool = pool;
    try {
      engine = unverified(dialect::inspect);
    } catch (RuntimeException e) {
      pool.close();
      throw e;
    }
  }

  public static Database embedded(Path file) {
    Database database = new Database(new SqliteDialect(file));
    database.scrubber = new SqliteScrubber(database, database.soleWriter, file);
    database.scrubber.start();
    return database;
  }

  public static Database connect(String jdbcUrl) {
    return connect(jdbcUrl, null);
  }

  /** The password counts where the URL has none. */
  public static Database connect(String jdbcUrl, @Nullable String password) {
    return new Database(new MySqlDialect(MySqlUrl.checked(jdbcUrl), password));
  }

  /** {@code sqlite}, {@code mysql} or {@code mariadb}. */
  public String engine() {
    return engine;
  }

  public boolean isEmbedded() {
    return dialect.embedded();
  }

  /** Whose database this is, if anyone's. Refuses one that this Cellar cannot use. */
  public Optional<OwnerStamp> owner() {
    return unverified(Database::stamped).map(OwnerStampTable.Row::stamp);
  }

  /** Stamps an unused database, or checks the stamp of a used one. Returns its applied index. */
  public long claim(OwnerStamp mine) {
    applied =
        unverified(sql -> {
          requireFit(sql);
          Optional<OwnerStampTable.Row> found = stamped(sql);
          if (found.isEmpty()) {
            OwnerStampTable.write(sql, mine, -1);
          } else if (!found.get().stamp().equals(mine)) {
            throw ProblemException.refused(
                "the database belongs to %s, not to this node (%s); give each node a schema of its own"
                    .formatted(found.get().stamp().describe(), mine.describe()));
          }
          StateTable.create(sql);
          RequestTable.create(sql);
          return found.map(OwnerStampTable.Row::applied).orElse(-1L);
        });
    stamp = mine;
    verified.clear();
    return applied;
  }

  /** Hands the database from one identity of a node to its next. */
  public void restamp(OwnerStamp previous, OwnerStamp next) {
    long index = claim(previous);
    write(sql -> OwnerStampTable.write(sql, next, index));
    claim(next);
  }

  /** Runs statements that each see the latest commit. */
  public <T extends @Nullable Object> T read(Query<T> query) {
    await(readers, "reads");
    try (var _ = TimeSpent.on(TimeSpent.On.DATABASE);
        Connection connection = borrow()) {
      return query.run(
          new Sql(connection, dialect, dialect.embedded() ? queries.of(connection) : null));
    } catch (SQLException e) {
      throw failed(e);
    } finally {
      readers.release();
    }
  }

  /**
   * Runs statements that all see the same commit, perhaps twice. Only this node writes, so they
   * need a transaction only if it has committed one meanwhile.
   */
  public <T extends @Nullable Object> T readTogether(Query<T> query) {
    long ended = commitsEnded.get();
    if (commitsBegun.get() == ended) {
      try {
        T result = read(query);
        if (commitsBegun.get() == ended) {
          return result;
        }
      } catch (ProblemException e) {
        if (commitsBegun.get() == ended || e.code() == ErrorCode.OVERLOADED) {
          throw e;
        }
      }
    }
    return readTogetherOnce(query);
  }

  /** The same in a transaction from the start, for a query that must not run twice. */
  public <T extends @Nullable Object> T readTogetherOnce(Query<T> query) {
    await(readers, "reads");
    try (var _ = TimeSpent.on(TimeSpent.On.DATABASE);
        Snapshot snapshot = snapshot()) {
      return snapshot.read(query);
    } finally {
      readers.release();
    }
  }

  /** Holds one connection, which sees the commit that was latest at its first read. */
  public Snapshot snapshot() {
    try {
      Connection connection = borrow();
      try {
        dialect.begin(connection);
      } catch (SQLException e) {
        connection.close();
        throw e;
      }
      return new Snapshot(connection, new Sql(connection, dialect));
    } catch (SQLException e) {
      throw failed(e);
    }
  }

  /**
   * Runs one durable transaction. In MySQL a CREATE or DROP ends it, and each later statement
   * commits alone.
   */
  public void write(Change change) {
    if (dialect.embedded()) {
      soleWriter.lock();
    }
    try (Connection connection = borrow()) {
      dialect.begin(connection);
      try {
        change.run(new Sql(connection, dialect));
        commit(connection);
      } catch (SQLException | RuntimeException | Error e) {
        abandon(connection, e);
        throw e;
      }
      requireFit(new Sql(connection, dialect));
    } catch (SQLException e) {
      throw failed(e);
    } finally {
      if (dialect.embedded()) {
        soleWriter.unlock();
      }
    }
  }

  /**
   * Has what is deleted so far cleared out of the embedded database's files, in the background. A
   * server's files are its own affair.
   */
  public void scrub() {
    if (scrubber != null) {
      scrubber.request();
    }
  }

  /** Commits a change together with the applied index that it leads to. One caller at a time. */
  public void advance(long index, Change change) {
    long from = applied;
    applied = Math.min(from, index); // The commit may land although it reports an error.
    write(sql -> {
      if (!OwnerStampTable.advance(sql, requireNonNull(stamp), from, index)) {
        throw changedUnderneath();
      }
      change.run(sql);
    });
    applied = index;
  }

  @Override
  public void close() {
    if (scrubber == null) {
      pool.close();
    } else {
      scrubber.close(pool::close);
    }
  }

  /** Whether over half of the connections for reading are free. */
  public boolean mostlyIdle() {
    return readers.availablePermits() > READERS / 2;
  }

  private static HikariDataSource pool(Dialect dialect) {
    HikariConfig config = new HikariConfig();
    config.setMaximumPoolSize(CONNECTIONS);
    config.setMinimumIdle(1);
    config.setConnectionTimeout(3000);
    config.setValidationTimeout(1000);
    dialect.configure(config);
    try {
      return new HikariDataSource(config);
    } catch (HikariPool.PoolInitializationException e) {
      throw ProblemException.refused(
          "cannot open the database: " + describe(e.getCause() == null ? e : e.getCause()));
    }
  }

  public static void await(Semaphore turns, String what) {
    Blocking.expect();
    try {
      if (!turns.tryAcquire(3, TimeUnit.SECONDS)) {
        throw new ProblemException(
            ErrorCode.OVERLOADED,
            "this node has more " + what + " waiting for its database than it can take");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw ProblemException.unavailable("the node is stopping");
    }
  }

  public static ProblemException failed(SQLException e) {
    return ProblemException.unavailable("the database failed: " + describe(e));
  }

  private static Optional<OwnerStampTable.Row> stamped(Sql sql) throws SQLException {
    Optional<OwnerStampTable.Row> found = OwnerStampTable.find(sql);
    if (found.isPresent() && found.get().stamp().format() > OwnerStamp.FORMAT) {
      throw ProblemException.refused(
          "the database has format %d, but this Cellar reads up to format %d; upgrade it"
              .formatted(found.get().stamp().format(), OwnerStamp.FORMAT));
    }
    if (found.isEmpty()) {
      for (String table : sql.tables()) {
        if (CellTable.datastoreOf(table).isPresent()
            || table.equals(StateTable.NAME)
            || table.equals(RequestTable.NAME)) {
          throw ProblemException.refused(
              "the database has a table "
                  + table
                  + " but no stamp, so Cellar leaves it alone; use an empty schema");
        }
      }
    }
    return found;
  }

  private void commit(Connection connection) throws SQLException {
    commitsBegun.incrementAndGet();
    try {
      connection.commit();
    } finally {
      commitsEnded.incrementAndGet();
    }
  }

  /**
   * The pool does not know of the transaction, so it must not lend a connection that is still in
   * it.
   */
  private void abandon(Connection connection, Throwable cause) {
    try {
      connection.rollback();
    } catch (SQLException | RuntimeException e) {
      cause.addSuppressed(e);
      pool.evictConnection(connection);
    }
  }

  private Connection borrow() throws SQLException {
    Blocking.expect();
    Connection connection = pool.getConnection();
    try {
      Connection physical = connection.unwrap(Connection.class);
      Long last = verified.get(physical);
      long now = System.nanoTime();
      if (last == null || now - last > VERIFIED_NANOS) {
        requireFit(new Sql(connection, dialect));
        long least = applied;
        OwnerStampTable.Row found =
            OwnerStampTable.read(new Sql(connection, dialect))
                .orElseThrow(Database::changedUnderneath);
        if (!found.stamp().equals(stamp) || found.applied() < Math.min(least, applied)) {
          throw changedUnderneath();
        }
        verified.put(physical, now);
      }
      return connection;
    } catch (SQLException | RuntimeException e) {
      connection.close();
      throw e;
    }
  }

  /** What stops a start is, under a running node, an outage until the operator has undone it. */
  private void requireFit(Sql sql) throws SQLException {
    try {
      dialect.reinspect(sql);
    } catch (ProblemException unfit) {
      throw ProblemException.unavailable(unfit.problem().detail());
    }
  }

  /** Runs statements that each commit alone, whoever's database this is. For before the claim. */
  public <T> T unverified(Query<T> query) {
    try (Connection connection = pool.getConnection()) {
      return query.run(new Sql(connection, dialect));
    } catch (SQLException e) {
      throw failed(e);
    }
  }

  private static SQLException changedUnderneath() {
    return new SQLException("it was emptied, rewound or replaced while in use");
  }

  private static String describe(Throwable e) {
    String message =
        e.getMessage() + (e.getCause() == null ? "" : ": " + e.getCause().getMessage());
    return message
        .replaceAll("(?i)password=[^&\\s]*", "password=***")
        .replaceFirst("^\\(conn=-?\\d+\\) ", "");
  }
}
