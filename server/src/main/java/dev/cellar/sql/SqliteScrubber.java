package dev.cellar.sql;

import dev.cellar.util.Loop;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.BitSet;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.Lock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gets deleted rows out of SQLite's files. SQLite zeroes a row where it deletes it, but copies stay
 * in the write-ahead log, and in the unused space of pages that balancing once moved the row from.
 *
 * <p>A pass goes through the file in short steps, and writes go on between them. A write can give a
 * page a new number, and so carry a copy into the part that is done. So each step also takes the
 * pages that were written since the last, which the log names.
 */
final class SqliteScrubber {
  private static final Logger LOG = LoggerFactory.getLogger(SqliteScrubber.class);
  private static final int STEP_PAGES = 1024;

  /** After a step, writes have the database for this many times as long as the step took. */
  private static final int REST = 4;

  private final Database database;
  private final Lock soleWriter;
  private final SqliteFiles files;
  private final Loop loop = new Loop("scrubbing the database's files", this::run);
  private final AtomicBoolean requested = new AtomicBoolean();

  /** The pages for the next step. */
  private final BitSet pages = new BitSet();

  /** Where the pass goes on, or 0 between passes. */
  private int next;

  /** Open between the steps of a pass, since SQLite does not start its log anew under a reader. */
  private Database.@Nullable Snapshot reader;

  SqliteScrubber(Database database, Lock soleWriter, Path file) {
    this.database = database;
    this.soleWriter = soleWriter;
    files = new SqliteFiles(file);
  }

  void start() {
    loop.start();
  }

  /** Asks for a whole pass that begins after this call. */
  void request() {
    requested.set(true);
  }

  private long run() {
    if (next == 0 && !requested.getAndSet(false)) {
      return 250;
    }
    soleWriter.lock();
    try {
      long start = System.nanoTime();
      closeReader();
      next = Math.max(next, 1);
      boolean stepped = database.unverified(this::step);
      if (next != 0) {
        reader = database.snapshot();
        reader.read(Sql::tables);
      }
      return stepped ? REST * (System.nanoTime() - start) / 1_000_000 : 1000;
    } catch (RuntimeException e) {
      LOG.warn("erased rows may still be in the database's files: {}", e.getMessage());
      next = 0;
      request();
      closeReader();
      return 60_000;
    } finally {
      soleWriter.unlock();
    }
  }

  /** False if a reader is in the way. */
  private boolean step(Sql sql) throws SQLException {
    if (!SqliteDialect.checkpoint(sql, "FULL")) {
      return false;
    }
    try {
      pages.or(files.loggedPages());
      pages.set(next, next + STEP_PAGES);
      if (!SqliteDialect.checkpoint(sql, "TRUNCATE")) {
        return false;
      }
      sql.execute("BEGIN IMMEDIATE"); // Keeps out every other writer, in any process.
      try {
        files.zeroUnusedSpace(pages);
      } finally {
        sql.execute("ROLLBACK");
      }
      // A cached page would be written back whole. The others drop their caches at a new log.
      sql.execute("PRAGMA shrink_memory");
      if (!SqliteDialect.checkpoint(sql, "TRUNCATE")) {
        return false;
      }
      pages.clear();
      next = next + STEP_PAGES > files.pageCount() ? 0 : next + STEP_PAGES;
      return true;
    } catch (IOException e) {
      throw new SQLException(e);
    }
  }

  private void closeReader() {
    try (Database.Snapshot _ = reader) {
      reader = null;
    }
  }

  /** It closes the pool too, at the one point where that is safe: see {@link SqliteFiles#close}. */
  void close(Runnable closePool) {
    loop.close();
    try {
      closeReader();
    } finally {
      closePool.run();
      files.close();
    }
  }
}
