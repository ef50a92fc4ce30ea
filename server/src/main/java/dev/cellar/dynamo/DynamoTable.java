package dev.cellar.dynamo;

import static dev.cellar.item.DynamoException.validation;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.TableSchema;
import dev.cellar.error.ProblemException;
import dev.cellar.index.IndexDescriptor;
import dev.cellar.index.ItemIndex;
import dev.cellar.item.ItemKey;
import dev.cellar.item.KeySchema;
import dev.cellar.model.CellKey;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.util.Bytes;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Optional;

/** A table as one version of the catalog has it. Its indexes are in order of name. */
record DynamoTable(DatastoreDescriptor datastore, TableSchema schema, List<Index> indexes) {
  private static final DateTimeFormatter STREAM_LABEL =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSS").withZone(ZoneOffset.UTC);

  /** A global or local index. Writes must fit it even while it is being built. */
  record Index(String name, ItemIndex spec, IndexDescriptor descriptor) {
    /** A local index is ready from the start, except after a restore or a recovery. */
    boolean rebuilding() {
      return spec.local() && !descriptor.ready();
    }
  }

  String name() {
    return datastore.name();
  }

  KeySchema keys() {
    return schema.keys();
  }

  Optional<Index> index(String name) {
    return indexes.stream().filter(it -> it.name.equals(name)).findAny();
  }

  /** Refuses an index that is absent or being built, and a consistent read of a global one. */
  Index readable(String name, boolean consistent) {
    Index index =
        index(name)
            .orElseThrow(() -> validation("The table does not have the specified index: " + name));
    if (consistent && !index.spec.local()) {
      throw validation("Consistent reads are not supported on global secondary indexes");
    }
    if (index.rebuilding()) {
      throw ProblemException.unavailable("the local index " + name + " is being rebuilt");
    }
    if (!index.descriptor.ready()) {
      throw validation("Cannot read from backfilling global secondary index: " + name);
    }
    return index;
  }

  /** The cell that holds an item. */
  static CellKey cell(ItemKey key) {
    Bytes row = key.row();
    return new CellKey(DatastoreSettings.hash(row), row, key.column());
  }

  String arn() {
    return Arns.table(schema.region(), name());
  }

  String streamArn(TableSchema.StreamSpec stream) {
    return arn() + "/stream/" + streamLabel(stream);
  }

  static String streamLabel(TableSchema.StreamSpec stream) {
    return STREAM_LABEL.format(Instant.ofEpochMilli(stream.enabled() / 1000));
  }
}
