package dev.cellar.catalog;

import static java.util.Objects.requireNonNull;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.Wire;
import dev.cellar.raft.Applied;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.DurableFile;
import dev.cellar.raft.Entry;
import dev.cellar.raft.GroupId;
import dev.cellar.raft.Machine;
import dev.cellar.raft.Message;
import dev.cellar.raft.Rpc;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A voter's copy of the catalog. An entry holds the whole next value and counts only if it was made
 * from the present one, so applying needs no logic that could differ between versions.
 */
final class CatalogMachine implements Machine {
  private static final int SAVE_EVERY_ENTRIES = 1024;

  /** A log entry. Without a next value it only shows that the proposer still leads. */
  record Change(long baseEpoch, @Nullable Catalog next) {}

  /** The catalog is null until a joining voter has taken its copy. */
  record State(Applied applied, @Nullable Catalog catalog) {}

  /** Asks a voter for its state. */
  record CopyCatalog() implements Message.Query<State> {}

  private final Path file;
  private final Rpc rpc;
  private final GroupId group;
  private final Consumer<Catalog> onChange;
  private volatile State state;
  private volatile Applied durable;

  CatalogMachine(Path directory, Rpc rpc, GroupId group, Consumer<Catalog> onChange) {
    this.rpc = rpc;
    this.group = group;
    this.onChange = onChange;
    file = directory.resolve(group.scope() + ".state");
    state =
        DurableFile.read(file)
            .map(bytes -> Wire.decode(bytes, State.class))
            .orElse(new State(Applied.NOTHING, null));
    durable = state.applied;
  }

  State state() {
    return state;
  }

  /** Gives the founder of a generation the value that its log starts from. */
  void seed(Catalog first) {
    save(new State(Applied.NOTHING, first));
  }

  @Override
  public boolean apply(Entry entry) {

    Applied applied = state.applied.after(entry);
    Catalog current = requireNonNull(state.catalog);
    Bytes data = entry.data();
    Change change = data == null ? null : Wire.decode(data, Change.class);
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
  public Applied applied() {
    return state.applied;
  }

  @Override
  public Applied durable() {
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
      throw CellarException.unavailable(address + " has no newer copy of the catalog");
    }
    save(copy);
  }

  private void save(State next) {
    DurableFile.write(file, Wire.encode(next));
    state = next;
    durable = next.applied;
    if (next.catalog != null) {
      onChange.accept(next.catalog);
    }
  }
}
