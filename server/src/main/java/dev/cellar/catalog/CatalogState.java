package dev.cellar.catalog;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.error.ProblemException;
import dev.cellar.raft.AppliedIndex;
import dev.cellar.raft.GroupId;
import dev.cellar.raft.LogEntry;
import dev.cellar.raft.ReplicatedState;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.JournaledFile;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A voter's copy of the catalog. An entry counts only if it was made from the present value. The
 * log keeps a change safe until the file has it, which is by the leader's next keep-alive.
 */
final class CatalogState implements ReplicatedState {
  private static final int SAVE_EVERY_ENTRIES = 1024;

  /**
   * A log entry. With neither a diff nor a next value, it only shows that the proposer still leads.
   *
   * @param next the whole value, which format 1 logged in place of a diff
   */
  record Change(long baseEpoch, @Nullable CatalogDiff diff, @Nullable Catalog next) {
    static final Change KEEP_ALIVE = new Change(0, null, null);

    Catalog applyTo(Catalog current) {
      return diff != null ? diff.applyTo(current) : next != null ? next : current;
    }
  }

  /** What the file's journal holds. */
  private record Advance(AppliedIndex applied, CatalogDiff diff) {}

  /** The catalog is null until a joining voter has taken its copy. */
  record State(AppliedIndex applied, @Nullable Catalog catalog) {}

  /** Asks a voter for its state. */
  @JsonTypeName("CopyCatalog")
  record CopyCatalog() implements Message.Query<State> {}

  private final JournaledFile file;
  private final Rpc rpc;
  private final GroupId group;
  private final Consumer<Catalog> onChange;
  private volatile State state;
  private volatile State saved;

  CatalogState(Path directory, Rpc rpc, GroupId group, Consumer<Catalog> onChange) {
    this.rpc = rpc;
    this.group = group;
    this.onChange = onChange;
    Path path = directory.resolve(group.scope() + ".state");
    file = new JournaledFile(path);
    state =
        JournaledFile.read(path)
            .map(CatalogState::replay)
            .orElse(new State(AppliedIndex.NOTHING, null));
    saved = state;
  }

  State state() {
    return state;
  }

  /** Gives the founder of a generation the value that its log starts from. */
  void seed(Catalog first) {
    save(new State(AppliedIndex.NOTHING, first));
  }

  @Override
  public synchronized boolean apply(LogEntry entry) {

    AppliedIndex applied = state.applied.after(entry);
    Catalog current = requireNonNull(state.catalog);
    ByteBuffer data = entry.data();
    Change change = data == null ? null : WireCodec.decode(Bytes.copyOf(data), Change.class);
    boolean accepted = change != null && change.baseEpoch == current.epoch();
    Catalog next = change != null && accepted ? change.applyTo(current) : current;
    state = new State(applied, next);
    if (next.epoch() != current.epoch()) {
      onChange.accept(next);
    }
    boolean unsaved = next.epoch() != requireNonNull(saved.catalog).epoch();
    if ((unsaved && !accepted) || applied.index() - durable().index() >= SAVE_EVERY_ENTRIES) {
      flush();
    }
    return accepted;
  }

  @Override
  public AppliedIndex applied() {
    return state.applied;
  }

  @Override
  public AppliedIndex durable() {
    return saved.applied;
  }

  @Override
  public synchronized void flush() {
    State now = state;
    if (saved.catalog == null || now.catalog == null) {
      save(now);
      return;
    }
    Advance advance = new Advance(now.applied, CatalogDiff.between(saved.catalog, now.catalog));
    file.append(WireCodec.encode(advance), () -> WireCodec.encode(now));
    saved = now;
    onChange.accept(now.catalog);
  }

  @Override
  public void copyFrom(String address) {
    State copy = rpc.call(address, group.scope(), new CopyCatalog(), Deadline.inMillis(5000));
    if (copy.applied.index() <= state.applied.index()) {
      throw ProblemException.unavailable(address + " has no newer copy of the catalog");
    }
    save(copy);
  }

  private static State replay(JournaledFile.Contents contents) {
    State state = WireCodec.decode(contents.snapshot(), State.class);
    for (Bytes change : contents.changes()) {
      Advance advance = WireCodec.decode(change, Advance.class);
      state = new State(advance.applied, advance.diff.applyTo(requireNonNull(state.catalog)));
    }
    return state;
  }

  private synchronized void save(State next) {
    file.replace(WireCodec.encode(next));
    state = next;
    saved = next;
    if (next.catalog != null) {
      onChange.accept(next.catalog);
    }
  }
}
