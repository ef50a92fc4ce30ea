package dev.cellar.leaderless;

import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.KeyRange;
import org.jspecify.annotations.Nullable;

/** Removes what markers cover from a range of one copy, a commit at a time. */
final class Clearing {
  private final Store store;
  private final KeyRange range;
  private @Nullable Cell after;
  private boolean done;

  private Clearing(Store store, KeyRange range) {
    this.store = store;
    this.range = range;
  }

  static void ofRow(Store store, CellKey key) {
    new Clearing(store, KeyRange.row(key.token(), key.row())).run();
  }

  /** Ends the erasures that were too large for the commits that brought their markers. */
  static void finish(Store store, Layout.Home home) {
    long begun = store.copy(home.partition()).uncleared();
    if (begun > 0) {
      new Clearing(store, KeyRange.of(home.range())).run();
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
