package dev.cellar.query;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ShardKeys;
import dev.cellar.filter.Filter;
import dev.cellar.filter.FilterMatcher;
import dev.cellar.model.CellVersion;
import dev.cellar.shard.scan.CellSink;
import dev.cellar.util.Bytes;
import java.util.Arrays;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Which cells a query is about.
 *
 * @param column null for all
 */
record Selection(@Nullable Bytes column, Filter where, @Nullable OneKey shardKey) {
  /** A shard key, without its delimiter. Other keys may share its token. */
  record OneKey(Bytes key, @Nullable String delimiter) {
    boolean owns(Bytes row) {
      return Arrays.equals(key.array(), ShardKeys.of(row.array(), delimiter, false));
    }
  }

  /** Passes the chosen cells on to a reducer. */
  final class Sink implements CellSink {
    final Reducer reducer;
    private final @Nullable FilterMatcher matcher =
        where.equals(Filter.all()) ? null : new FilterMatcher(where);
    private long offered;
    private long chosen;
    private long bytes;

    Sink(Reducer reducer) {
      this.reducer = reducer;
    }

    @Override
    public boolean offer(CellVersion cell, UnaryOperator<CellVersion> load) {
      if ((column == null || column.equals(cell.key().column()))
          && (shardKey == null || shardKey.owns(cell.key().row()))) {
        CellVersion whole = matcher != null || reducer.readsBodies() ? load.apply(cell) : cell;
        if (matcher == null || matcher.matches(requireNonNull(whole.body()))) {
          if (!reducer.add(whole)) {
            return false;
          }
          chosen++;
        }
      }
      offered++;
      bytes += cell.weight();
      return true;
    }

    @Override
    public int appetite() {
      return Math.clamp(reducer.room() * (offered + 1) / (chosen + 1), 0, Integer.MAX_VALUE);
    }

    /** The weight of the cells that it has dealt with. */
    long bytes() {
      return bytes;
    }
  }

  Sink sink(Reducer reducer) {
    return new Sink(reducer);
  }
}
