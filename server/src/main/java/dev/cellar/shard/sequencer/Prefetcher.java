package dev.cellar.shard.sequencer;

import dev.cellar.error.ProblemException;
import dev.cellar.model.CellRef;
import dev.cellar.shard.store.LatestCells;
import dev.cellar.util.Loop;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * Brings the cells that operations need into memory before they reach the sequencer, so that a slow
 * database holds up no other write and no renewal of the lease. While the sequencer could not take
 * them anyway, it lets operations gather, since one query for many costs little more than for one.
 *
 * @param <T> a waiting operation
 */
final class Prefetcher<T> {
  private static final int WORTH_A_QUERY = 64;
  private static final int MAX_CELLS = 1000;

  private record Waiting<T>(T operation, List<CellRef> cells) {}

  private final LatestCells cells;
  private final BooleanSupplier sequencerHasRoom;
  private final Consumer<List<T>> fetched;
  private final BiConsumer<T, RuntimeException> failed;
  private final Loop loop = new Loop("prefetcher", this::step);
  private final Queue<Waiting<T>> queue = new ConcurrentLinkedQueue<>();
  private final AtomicInteger queuedCells = new AtomicInteger();

  Prefetcher(
      LatestCells cells,
      BooleanSupplier sequencerHasRoom,
      Consumer<List<T>> fetched,
      BiConsumer<T, RuntimeException> failed) {
    this.cells = cells;
    this.sequencerHasRoom = sequencerHasRoom;
    this.fetched = fetched;
    this.failed = failed;
  }

  void start() {
    loop.start();
  }

  /** Passes the operation on, at once if all that it looks up is in memory. */
  void add(T operation, List<ShardOperation.Lookup> lookups) {
    List<CellRef> missing = new ArrayList<>();
    for (ShardOperation.Lookup lookup : lookups) {
      if (!cells.inMemory(lookup.cell())) {
        missing.add(lookup.cell());
      }
    }
    if (missing.isEmpty()) {
      fetched.accept(List.of(operation));
    } else {
      queue.add(new Waiting<>(operation, missing));
      queuedCells.addAndGet(missing.size());
      wakeIfDue();
    }
  }

  void wakeIfDue() {
    if (due()) {
      loop.wake();
    }
  }

  /** Fails what is waiting. It may be called again, for what has been added since. */
  void stop(ProblemException reason) {
    loop.stop();
    for (Waiting<T> waiting; (waiting = queue.poll()) != null; ) {
      failed.accept(waiting.operation, reason);
    }
  }

  private boolean due() {
    return !queue.isEmpty()
        && (queuedCells.get() >= WORTH_A_QUERY || sequencerHasRoom.getAsBoolean());
  }

  private long step() {
    if (!due()) {
      return 1000;
    }
    List<T> operations = new ArrayList<>();
    List<CellRef> wanted = new ArrayList<>();
    for (Waiting<T> next; wanted.size() < MAX_CELLS && (next = queue.poll()) != null; ) {
      operations.add(next.operation);
      wanted.addAll(next.cells);
    }
    queuedCells.addAndGet(-wanted.size());
    try {
      cells.prefetch(wanted);
    } catch (RuntimeException e) {
      operations.forEach(operation -> failed.accept(operation, e));
      return 0;
    }
    fetched.accept(operations);
    return 0;
  }
}
