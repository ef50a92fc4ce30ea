package dev.cellar.shard.store;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellVersion;
import dev.cellar.model.IndexEntries;
import dev.cellar.model.IndexEntry;
import dev.cellar.model.KeyRange;
import dev.cellar.model.RequestRecord;
import dev.cellar.raft.ReplicatedLog;
import dev.cellar.rpc.Message;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.CellTable;
import dev.cellar.sql.Database;
import dev.cellar.sql.RequestPack;
import dev.cellar.sql.RequestPackTable;
import dev.cellar.sql.RequestTable;
import dev.cellar.sql.Sql;
import dev.cellar.sql.StateTable;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Streams snapshots of this node's database to peers, and keeps the log that follows each. */
public final class SnapshotSender implements AutoCloseable {
  private static final int MAX_SESSIONS = 3;
  private static final int PAGE_ROWS = 1000;
  private static final int PAGE_PACKS = 128;
  private static final int PAGE_BYTES = 4 << 20;
  private static final long IDLE_MILLIS = 25_000;

  /** Asks for a snapshot, if there is one beyond this index. */
  @JsonTypeName("OpenCopy")
  public record OpenCopy(long have) implements Message.Query<Opened> {}

  public record Opened(long session, Map<String, Bytes> state) {}

  /** Pages are numbered so that one that is lost cannot go unnoticed. */
  @JsonTypeName("NextCopyPage")
  public record NextCopyPage(long session, int number) implements Message.Query<CopyPage> {}

  /** Only the last page is empty. */
  public record CopyPage(
      long datastore, List<CellVersion> cells, IndexEntries entries, List<RequestRecord> requests) {
    boolean last() {
      return cells.isEmpty() && entries.list().isEmpty() && requests.isEmpty();
    }
  }

  private final ShardStore store;
  private final ReplicatedLog group;
  private final Map<Long, Session> sessions = new ConcurrentHashMap<>();

  public SnapshotSender(ShardStore store, ReplicatedLog group) {

    this.store = store;
    this.group = group;
  }

  public synchronized Opened open(OpenCopy request) {
    if (sessions.size() >= MAX_SESSIONS || group.member() == null) {
      throw ProblemException.unavailable("this node cannot give a copy now");
    }
    group.hold(store.durable().index());
    store.flush();
    Database.Snapshot snapshot = store.database().snapshot();
    try {
      Map<String, Bytes> state = snapshot.read(StateTable::readAll);
      Checkpoint checkpoint =
          Checkpoint.decode(state)
              .filter(it -> it.applied().index() > request.have)
              .orElseThrow(() -> ProblemException.unavailable("this node has no newer copy"));
      long id = Environment.current().random().nextLong();
      sessions.put(id, new Session(snapshot, checkpoint));
      return new Opened(id, state);
    } catch (RuntimeException e) {
      snapshot.close();
      throw e;
    }
  }

  public CopyPage next(NextCopyPage request) {
    Session session = sessions.get(request.session);
    if (session == null || session.pages.getAndIncrement() != request.number) {
      throw ProblemException.unavailable("the copy has lapsed");
    }
    session.idleAt = Deadline.inMillis(IDLE_MILLIS);
    group.hold(session.index);
    CopyPage page = session.snapshot.read(session::read);
    if (page.last()) {
      end(request.session);
    }
    return page;
  }

  /**
   * Whether a copy under way has this datastore. MySQL drops a table from under a snapshot that has
   * yet to read it. This waits for a copy that is being opened.
   */
  public synchronized boolean needs(long datastore) {
    return sessions.values().stream().anyMatch(session -> session.datastores.contains(datastore));
  }

  /** Frees the snapshots that nobody reads any more. */
  public void endIdle() {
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
    } catch (ProblemException _) {
      // The database has gone, and the snapshot with it.
    }
  }

  private static final class Session {
    final Database.Snapshot snapshot;
    final long index;
    final Set<Long> datastores;
    final AtomicInteger pages = new AtomicInteger();
    volatile Deadline idleAt = Deadline.inMillis(IDLE_MILLIS);
    private final Deque<CellTable> tables = new ArrayDeque<>();
    private final Deque<DatastoreState> indexes = new ArrayDeque<>();
    private @Nullable IndexEntry lastEntry;
    private long partition;
    private long position;
    private RequestPack.Key lastPack = RequestPack.Key.BEFORE_ALL;
    private @Nullable RequestRecord lastRequest;

    Session(Database.Snapshot snapshot, Checkpoint checkpoint) {
      this.snapshot = snapshot;
      index = checkpoint.applied().index();
      datastores = checkpoint.state().datastores().keySet();
      checkpoint.state().datastores().values().stream()
          .filter(DatastoreState::needsTables)
          .forEach(datastore -> tables.add(datastore.table()));
      checkpoint.state().datastores().values().stream()
          .filter(DatastoreState::isIndex)
          .forEach(indexes::add);
    }

    CopyPage read(Sql sql) throws SQLException {
      for (; !tables.isEmpty(); tables.removeFirst()) {
        CellReader reader = new CellReader(sql, tables.getFirst());
        List<CellVersion> cells =
            reader.loadUpTo(reader.stored(partition, position, PAGE_ROWS), PAGE_BYTES);
        partition = cells.isEmpty() ? 0 : cells.getLast().partition();
        position = cells.isEmpty() ? 0 : cells.getLast().position();
        if (!cells.isEmpty()) {
          return new CopyPage(tables.getFirst().datastore(), cells, IndexEntries.NONE, List.of());
        }
      }
      for (; !indexes.isEmpty(); indexes.removeFirst()) {
        DatastoreState index = indexes.getFirst();
        List<IndexEntry> entries = index.entries().stored(sql, KeyRange.ALL, lastEntry, PAGE_ROWS);
        lastEntry = entries.isEmpty() ? null : entries.getLast();
        if (!entries.isEmpty()) {
          return new CopyPage(
              index.definition().id(), List.of(), new IndexEntries(entries), List.of());
        }
      }
      return new CopyPage(0, List.of(), IndexEntries.NONE, nextRequests(sql));
    }

    private List<RequestRecord> nextRequests(Sql sql) throws SQLException {
      List<RequestPack> packs = RequestPackTable.after(sql, lastPack, PAGE_PACKS);
      if (!packs.isEmpty()) {
        lastPack = packs.getLast().key();
        return packs.stream().flatMap(pack -> pack.records().stream()).toList();
      }
      List<RequestRecord> rows = RequestTable.stored(sql, lastRequest, 4 * PAGE_ROWS);
      lastRequest = rows.isEmpty() ? lastRequest : rows.getLast();
      return rows;
    }
  }
}
