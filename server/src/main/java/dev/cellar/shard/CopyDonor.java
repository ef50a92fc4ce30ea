package dev.cellar.shard;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.Remembered;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Group;
import dev.cellar.raft.Message;
import dev.cellar.storage.CellReader;
import dev.cellar.storage.Database;
import dev.cellar.storage.RequestTable;
import dev.cellar.storage.Snapshot;
import dev.cellar.storage.Sql;
import dev.cellar.storage.StateTable;
import dev.cellar.storage.Table;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Streams snapshots of this node's database to peers, and keeps the log that follows each. */
final class CopyDonor implements AutoCloseable {
  private static final int MAX_SESSIONS = 3;
  private static final int PAGE_ROWS = 1000;
  private static final int PAGE_BYTES = 4 << 20;
  private static final long IDLE_MILLIS = 25_000;

  /** Asks for a snapshot, if there is one beyond this index. */
  record OpenCopy(long have) implements Message.Query<Opened> {}

  record Opened(long session, Map<String, Bytes> state) {}

  /** Pages are numbered so that one that is lost cannot go unnoticed. */
  record NextCopyPage(long session, int number) implements Message.Query<Page> {}

  /** The last page has neither cells nor requests. */
  record Page(long datastore, List<Cell> cells, List<Remembered> requests) {}

  private final Database database;
  private final ShardStore store;
  private final Group group;
  private final Map<Long, Session> sessions = new ConcurrentHashMap<>();

  CopyDonor(Database database, ShardStore store, Group group) {
    this.database = database;
    this.store = store;
    this.group = group;
  }

  synchronized Opened open(OpenCopy request) {
    if (sessions.size() >= MAX_SESSIONS || group.member() == null) {
      throw CellarException.unavailable("this node cannot give a copy now");
    }
    group.hold(store.durable().index());
    store.flush();
    Snapshot snapshot = database.snapshot();
    try {
      Map<String, Bytes> state = snapshot.read(StateTable::readAll);
      Checkpoint checkpoint =
          Checkpoint.decode(state)
              .filter(it -> it.applied().index() > request.have)
              .orElseThrow(() -> CellarException.unavailable("this node has no newer copy"));
      long id = ThreadLocalRandom.current().nextLong();
      sessions.put(id, new Session(snapshot, checkpoint));
      return new Opened(id, state);
    } catch (RuntimeException e) {
      snapshot.close();
      throw e;
    }
  }

  Page next(NextCopyPage request) {
    Session session = sessions.get(request.session);
    if (session == null || session.pages.getAndIncrement() != request.number) {
      throw CellarException.unavailable("the copy has lapsed");
    }
    session.idleAt = Deadline.inMillis(IDLE_MILLIS);
    group.hold(session.index);
    Page page = session.snapshot.read(session::read);
    if (page.cells.isEmpty() && page.requests.isEmpty()) {
      end(request.session);
    }
    return page;
  }

  /**
   * Whether a copy under way has this datastore. MySQL drops a table from under a snapshot that has
   * yet to read it. This waits for a copy that is being opened.
   */
  synchronized boolean needs(long datastore) {
    return sessions.values().stream().anyMatch(session -> session.datastores.contains(datastore));
  }

  /** Frees the snapshots that nobody reads any more. */
  void endIdle() {
    sessions.forEach((id, session) -> {
      if (session.idleAt.passed()) {
        end(id);
      }
    });
  }

  @Override
  public void close() {
    sessions.keySet().forEach(this::end);
  }

  private void end(long id) {
    Session session = sessions.remove(id);
    try {
      if (session != null) {
        session.snapshot.close();
      }
    } catch (CellarException _) {
      // The database has gone, and the snapshot with it.
    }
  }

  private static final class Session {
    final Snapshot snapshot;
    final long index;
    final Set<Long> datastores;
    final AtomicInteger pages = new AtomicInteger();
    volatile Deadline idleAt = Deadline.inMillis(IDLE_MILLIS);
    private final Deque<Table> tables;
    private long partition;
    private long position;
    private @Nullable Remembered lastRequest;

    Session(Snapshot snapshot, Checkpoint checkpoint) {
      this.snapshot = snapshot;
      index = checkpoint.applied().index();
      datastores = checkpoint.state().holdings().keySet();
      tables =
          new ArrayDeque<>(
              checkpoint.state().holdings().values().stream().map(Holding::table).toList());
    }

    Page read(Sql sql) throws SQLException {
      for (; !tables.isEmpty(); tables.removeFirst()) {
        CellReader reader = new CellReader(sql, tables.getFirst());
        List<Cell> cells =
            reader.loadUpTo(reader.stored(partition, position, PAGE_ROWS), PAGE_BYTES);
        partition = cells.isEmpty() ? 0 : cells.getLast().partition();
        position = cells.isEmpty() ? 0 : cells.getLast().position();
        if (!cells.isEmpty()) {
          return new Page(tables.getFirst().datastore(), cells, List.of());
        }
      }
      List<Remembered> requests = RequestTable.stored(sql, lastRequest, 4 * PAGE_ROWS);
      lastRequest = requests.isEmpty() ? lastRequest : requests.getLast();
      return new Page(0, List.of(), requests);
    }
  }
}
