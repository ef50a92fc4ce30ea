package dev.cellar.dynamo;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.catalog.TableSchema.StreamSpec;
import dev.cellar.feed.PartitionPage;
import dev.cellar.item.DynamoException;
import dev.cellar.shard.partitions.Lineage;
import java.util.ArrayList;
import java.util.List;

/** One stream of a table: the changes of its datastore between two times. */
record TableStream(DynamoTable table, StreamSpec spec) {
  /** How long a record, and a stream that has been disabled, can be read. */
  static final long KEPT_MICROS = Lineage.KEPT_MICROS;

  private static final String IN_ARN = "/stream/";

  /** A table's streams that can still be read, newest first. */
  static List<TableStream> allOf(DynamoTable table, long now) {
    List<TableStream> streams = new ArrayList<>();
    for (StreamSpec spec = table.schema().stream();
        spec != null && spec.lastedBeyond(now - KEPT_MICROS);
        spec = spec.before()) {
      streams.add(new TableStream(table, spec));
    }
    return streams;
  }

  /** The name of the table in a stream's ARN. */
  static String tableName(String arn) {
    int at = arn.lastIndexOf(IN_ARN);
    if (at < 0 || !Arns.isTable(arn.substring(0, at))) {
      throw DynamoException.validation("Invalid StreamArn");
    }
    return Arns.tableName(arn.substring(0, at));
  }

  boolean isNamedBy(String arn) {
    return arn.endsWith(IN_ARN + label());
  }

  String arn() {
    return table.streamArn(spec);
  }

  String label() {
    return DynamoTable.streamLabel(spec);
  }

  /**
   * Its records follow this position. One that came with its table has all, whatever the clocks.
   */
  long start() {
    return spec.enabled() == table.schema().created() ? 0 : spec.enabled();
  }

  /** No record follows this position. */
  long end() {
    return spec.disabled() == 0 ? PartitionPage.OPEN : spec.disabled();
  }

  /** Adds its ARN, its label and its table's name. */
  ObjectNode names(ObjectNode json) {
    return json.put("StreamArn", arn()).put("StreamLabel", label()).put("TableName", table.name());
  }
}
