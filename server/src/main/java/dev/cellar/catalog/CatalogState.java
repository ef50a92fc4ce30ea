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
import dev.cellar.util.DurableFile;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A voter's copy of the catalog. An entry holds the whole next value and counts only if it was made
 * from the present one, so applying needs no logic that could differ between versions.
 */
final class CatalogState implements ReplicatedState {
  private static final int SAVE_EVERY_ENTRIES = 1024;

  /** A log entry. Without a next value it only shows that the proposer still leads. */
  record Change(long baseEpoch, @Nullable Catalog next) {}

  /** The catalog is null until a joining voter has taken its copy. */
  record State(AppliedIndex applied, @Nullable Catalog catalog) {}

  /** Asks a voter for its state. */
  @JsonTypeName("CopyCatalog")
  record CopyCatalog() implements Message.Query<State> {}

  private final Path file;
  private final Rpc rpc;
  private final GroupId group;
  private final Consumer<Catalog> onChange;
  private volatile State state;
  private volatile AppliedIndex durable;

  CatalogState(Path directory, Rpc rpc, GroupId group, Consumer<Catalog> onChange) {
    this.rpc = rpc;
    this.group = group;
    this.onChange = onChange;
    file = directory.resolve(group.scope() + ".state");
    state =
        DurableFile.read(file)
            .map(bytes -> WireCodec.decode(bytes, State.class))
            .orElse(new State(AppliedIndex.NOTHING, null));
    durable = state.applied;
  }

  State state() {
    return state;
  }

  /** Gives the founder of a generation the value that its log starts from. */
  void seed(Catalog first) {
    save(new State(AppliedIndex.NOTHING, first));
  }

  @Override
  public boolean apply(LogEntry entry) {

    AppliedIndex applied = state.applied.after(entry);
    Catalog current = requireNonNull(state.catalog);
    Bytes data = entry.data();
    Change change = data == null ? null : WireCodec.decode(data, Change.class);
    boolean accepted = change != null && change.baseEpoch == current.epoch();
    if (accepted && change != null && change.next != null) {
      save(new State(applied, change.next));
    } else {
      state = new State(applied, current);
      if (applied.index() - durable.index() >= SAVE_EVERY_ENTRIES) {
        flush();
      }
    }
    return accepted;
  }

  @Override
  public AppliedIndex applied() {
    return state.applied;
  }

  @Override
  public AppliedIndex durable() {
    return durable;
  }

  @Override
  public void flush() {
    save(state);
  }

  @Override
  public void copyFrom(String address) {
    State copy = rpc.call(address, group.scope(), new CopyCatalog(), Deadline.inMillis(5000));
    if (copy.applied.index() <= state.applied.index()) {
      throw ProblemException.unavailable(address + " has no newer copy of the catalog");
    }
    save(copy);
  }

  private void save(State next) {
    DurableFile.write(file, WireCodec.encode(next));
    state = next;
    durable = next.applied;
    if (next.catalog != null) {
      onChange.accept(next.catalog);
    }
  }
}
