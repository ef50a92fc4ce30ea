package dev.cellar.leaderless.replica;

import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import org.jspecify.annotations.Nullable;

/** Removes what markers cover from a range of one copy, a commit at a time. */
public final class ErasureSweep {
  private final LocalStore store;
  private final KeyRange range;
  private @Nullable CellVersion after;
  private boolean done;

  private ErasureSweep(LocalStore store, KeyRange range) {
    this.store = store;
    this.range = range;
  }

  static void ofRow(LocalStore store, CellKey key) {
    new ErasureSweep(store, KeyRange.row(key.token(), key.row())).run();
  }

  /** Ends the erasures that were too large for the commits that brought their markers. */
  public static void finish(LocalStore store, RingLayout.Home home) {
    long begun = store.copy(home.partition()).uncleared();
    if (begun > 0) {
      new ErasureSweep(store, KeyRange.of(home.range())).run();
      store.change(transaction ->
          transaction.update(
              home.partition(), copy -> copy.uncleared() == begun ? copy.withUncleared(0) : copy));
    }
  }

  private void run() {
    while (!done) {
      store.change(transaction -> {
        after = transaction.clear(range, after).orElse(null);
        done = after == null;
      });
    }
  }
}
