package dev.cellar.cli.transfer.mirror;

import static java.util.Objects.requireNonNull;

import com.github.shyiko.mysql.binlog.network.ServerException;
import dev.cellar.cli.CommandException;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Turns the binary log into {@link Changes}. Old events are read by today's definitions, which can
 * give wrong keys. That does no harm: a wrong key's row is merely read again, and the statement
 * that changed the definition comes later in the log, and has the table compared.
 */
final class Follower implements AutoCloseable {
  private static final int PREPARED_WITH_KEYS = 32;
  private static final Duration LONGEST_ROUND = Duration.ofSeconds(1);

  /** An XA transaction, whose rows are logged when it is prepared and not when it commits. */
  private record Prepared(LogPosition start, Changes changes) {}

  private final Source source;
  private final Supplier<Schema> schema;
  private final Map<String, Prepared> prepared = new LinkedHashMap<>();
  private LogReader reader;
  private LogPosition boundary;
  private @Nullable Prepared preparing;
  private String preparingId = "";
  private boolean tailLost;

  Follower(Source source, Supplier<Schema> schema, LogPosition from) throws IOException {
    this.source = source;
    this.schema = schema;
    if (source.logFiles().stream().noneMatch(file -> file.file().equals(from.file()))) {
      throw new CommandException(
          "the source no longer has its binary log from "
              + from
              + ", so it was purged or this is another server"
              + Place.RECOPY);
    }
    LogPosition first = from.at(LogPosition.FIRST_EVENT);
    long stamp;
    try (LogReader start = open(source, schema, first)) {
      stamp = start.position().stamp();
    }
    if ((from.stamp() != 0 && stamp != from.stamp()) || source.logEnd().before(from)) {
      throw new CommandException(
          "the source's "
              + from.file()
              + " is not the file that the mirror was reading, so the log was reset or this is another server"
              + Place.RECOPY);
    }
    boundary = new LogPosition(from.file(), from.offset(), stamp);
    boolean lost =
        source.logFiles().stream()
            .anyMatch(end -> end.file().equals(from.file()) && end.before(from));
    reader = open(source, schema, lost ? first : from);
    tailLost = lost;
  }

  /** How far it has read. */
  LogPosition position() {
    return reader.position();
  }

  Instant time() {
    return reader.time();
  }

  /** Where another run can start, once all that was read is applied. */
  LogPosition resumePoint() {
    return prepared.values().stream()
        .filter(xa -> !xa.changes.isEmpty())
        .findFirst()
        .map(Prepared::start)
        .orElse(boundary);
  }

  /** Whether a prepared XA transaction may yet change a table. */
  boolean undecided() {
    return prepared.values().stream().anyMatch(xa -> !xa.changes.isEmpty());
  }

  /** Reads up to {@code end}, or a change of the schema, or as much as one round takes. */
  Changes read(LogPosition end) throws IOException {
    Changes changes = new Changes();
    long start = System.nanoTime();
    if (tailLost) {
      skipFile(changes);
    }
    while (reader.position().before(end)) {
      if (changes.isFull()
          || changes.redefined
          || System.nanoTime() - start > LONGEST_ROUND.toNanos()) {
        return changes;
      }
      try {
        accept(reader.next(), changes);
      } catch (ServerException e) {
        if (e.getErrorCode() != LogConnection.UNREADABLE) {
          throw e;
        }
        if (!String.valueOf(e.getMessage()).contains("truncated in the middle")) {
          throw new CommandException(
              "the source cannot send its binary log: " + e.getMessage() + Place.RECOPY);
        }
        skipFile(changes);
      }
    }
    mark(reader.position()); // The log always ends between transactions.
    return changes;
  }

  @Override
  public void close() throws IOException {
    reader.close();
  }

  private static LogReader open(Source source, Supplier<Schema> schema, LogPosition from)
      throws IOException {
    try {
      return new LogReader(
          source.database().configuration(),
          from,
          (database, table) -> schema.get().find(database, table));
    } catch (ServerException e) {
      if (Retries.passes(e)) {
        throw e;
      }
      throw new CommandException(
          "the source refused to send its binary log, which takes the privilege REPLICATION SLAVE: "
              + e.getMessage());
    }
  }

  /** Goes on after a file whose end was lost in a crash. */
  private void skipFile(Changes changes) throws IOException {
    LogPosition at = reader.position();
    LogPosition next =
        source.logFiles().stream()
            .filter(file -> at.before(file) && !file.file().equals(at.file()))
            .findFirst()
            .orElseThrow(
                () -> new CommandException("the binary log breaks off at " + at + Place.RECOPY));
    reader.close();
    reader = open(source, schema, next.at(LogPosition.FIRST_EVENT));
    tailLost = false;
    mark(reader.position());
    doubtAll(changes, "the source lost the end of its log in a crash");
  }

  private void accept(LogEvent event, Changes changes) {
    switch (event) {
      case LogEvent.Other _ -> {}
      case LogEvent.Begin begin -> {
        mark(begin.position());
        preparing = begin.xa() ? new Prepared(boundary, new Changes()) : null;
      }
      case LogEvent.Rows rows -> {
        Changes into = preparing == null ? changes : preparing.changes;
        rows.rows().forEach(row -> add(rows.table(), row, into));
        if (preparing != null && into.isFull()) {
          into.forgetKeys("a large XA transaction changed it");
        }
      }
      case LogEvent.XaPrepare prepare -> {
        Prepared xa = requireNonNull(preparing, "an XA transaction has no start");
        preparing = null;
        if (prepare.onePhase()) {
          commit(xa, changes);
        } else {
          if (prepared.size() >= PREPARED_WITH_KEYS
              && xa.changes.tables.values().stream().anyMatch(it -> it.keys.size() > 100)) {
            xa.changes.forgetKeys("many large XA transactions changed it");
          }
          prepared.put(preparingId, xa);
        }
      }
      case LogEvent.Query query -> accept(query, changes);
      case LogEvent.Incident _ -> doubtAll(changes, "the log reports that it lacks changes");
      case LogEvent.Crash _ -> {
        if (!source.durable()) {
          doubtAll(changes, "the source crashed, and does not sync every commit");
        }
      }
    }
  }

  private void accept(LogEvent.Query query, Changes changes) {
    String sql = query.sql();
    SqlEffect effect = SqlEffect.of(sql);
    switch (effect) {
      case NONE -> {}
      case XA_START -> preparing = new Prepared(boundary, new Changes());
      case XA_END -> preparingId = SqlEffect.xid(sql);
      case XA_ROLLBACK -> prepared.remove(SqlEffect.xid(sql));
      case XA_COMMIT -> {
        Prepared xa = prepared.remove(SqlEffect.xid(sql));
        if (xa == null) {
          doubtAll(changes, "an XA transaction from before the mirror's place has committed");
        } else {
          commit(xa, changes);
        }
      }
      case DEFINITION, UNKNOWN -> {
        String name = schema.get().name();
        if (query.cut()
            || query.database().equalsIgnoreCase(name)
            || SqlEffect.mentions(sql, name)) {
          Changes into = preparing == null ? changes : preparing.changes;
          into.redefined = true;
          if (effect == SqlEffect.UNKNOWN || query.cut()) {
            doubtAll(into, "a change was logged as a statement, without its rows");
          } else {
            into.doubt(
                schema.get().tables().keySet().stream()
                    .filter(table -> SqlEffect.mentions(sql, table))
                    .toList(),
                "a statement altered, emptied or replaced it");
          }
        }
      }
    }
  }

  private static void commit(Prepared xa, Changes changes) {
    changes.addAll(xa.changes);
    changes.unordered |= !xa.changes.isEmpty();
  }

  private static void add(MirroredTable table, RowImages.Keys row, Changes changes) {
    String before = row.before() == null ? null : table.rowKey(row.before());
    String after = row.after() == null ? null : table.rowKey(row.after());
    if ((before == null && row.before() != null) || (after == null && row.after() != null)) {
      changes.doubt(List.of(table.name()), "the log has a key that does not fit it");
    } else {
      changes.add(table.name(), before, after);
    }
  }

  private void doubtAll(Changes changes, String why) {
    changes.doubt(schema.get().tables().keySet(), why);
  }

  /** A request for the log has 32 bits for the offset. */
  private void mark(LogPosition between) {
    if (between.offset() < 1L << 32 && between.stamp() != 0) {
      boundary = between;
    }
  }
}
