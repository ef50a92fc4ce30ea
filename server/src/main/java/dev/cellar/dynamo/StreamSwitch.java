package dev.cellar.dynamo;

import dev.cellar.catalog.TableSchema.StreamSpec;
import dev.cellar.catalog.TableSchema.StreamView;
import dev.cellar.feed.ListLineages;
import dev.cellar.item.DynamoException;
import dev.cellar.model.TokenRange;
import dev.cellar.routing.ShardRouter;
import org.jspecify.annotations.Nullable;

/**
 * Enables or disables a table's stream, at a moment of its shards' clocks: every write that was
 * acknowledged earlier comes before it, and every write that is sent later comes after it.
 *
 * @param view null to disable
 */
record StreamSwitch(@Nullable StreamView view, long time) {
  /** Those that can still be read are all in the catalog. */
  private static final int MAX_STREAMS = 16;

  /** A stream's label is its time in milliseconds, and must differ from the last. */
  private static final long LABEL_MICROS = 1000;

  /** Chooses a moment, and has every shard's clock reach it. */
  static long moment(ShardRouter router, DynamoTable table) {
    StreamSpec latest = table.schema().stream();
    long time =
        LABEL_MICROS
            + ListLineages.of(router, table.datastore(), TokenRange.ALL, 0).stream()
                .mapToLong(ListLineages.Line::clock)
                .reduce(latest == null ? table.schema().created() : latest.enabled(), Math::max);
    ListLineages.of(router, table.datastore(), TokenRange.ALL, time);
    return time;
  }

  /** The table's stream after the switch, or a refusal. */
  StreamSpec applyTo(DynamoTable table) {
    StreamSpec latest = table.schema().stream();
    if (latest != null && latest.disabled() == 0) {
      if (view != null) {
        throw DynamoException.validation(
            "Table already has an enabled stream: TableName: " + table.name());
      }
      return new StreamSpec(
          latest.view(), latest.enabled(), Math.max(time, latest.enabled() + 1), latest.before());
    }
    if (view == null) {
      throw DynamoException.validation("Table has no enabled stream: TableName: " + table.name());
    }
    if (latest != null && time < latest.enabled() + LABEL_MICROS) {
      throw new DynamoException(
          Answers.IN_USE, "Another request has just changed the table's stream");
    }
    if (TableStream.allOf(table, time).size() >= MAX_STREAMS) {
      throw new DynamoException(
          Answers.LIMIT_EXCEEDED, "A table can have %d streams in 24 hours".formatted(MAX_STREAMS));
    }
    return new StreamSpec(
        view, time, 0, latest == null ? null : latest.since(time - TableStream.KEPT_MICROS));
  }
}
