package dev.cellar.shard.state;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.TableSchema;
import dev.cellar.catalog.UniqueConstraint;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.UniqueRule;
import dev.cellar.util.Bytes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a shard needs to know of a datastore. The higher revision wins.
 *
 * @param unique null if it has no such rules
 * @param streamed whether it is a table whose stream is enabled
 */
public record DatastoreDefinition(
    long id,
    String name,
    long revision,
    DatastoreSettings settings,
    @Nullable List<UniqueRule> unique,
    boolean streamed) {
  public DatastoreDefinition(long id, String name, long revision, DatastoreSettings settings) {
    this(id, name, revision, settings, null, false);
  }

  public static DatastoreDefinition of(DatastoreDescriptor datastore) {
    List<UniqueRule> rules = UniqueConstraint.rulesOf(datastore);
    return new DatastoreDefinition(
        datastore.id(),
        datastore.name(),
        datastore.revision(),
        datastore.settings(),
        rules.isEmpty() ? null : rules,
        TableSchema.of(datastore)
            .map(TableSchema::stream)
            .filter(it -> it.disabled() == 0)
            .isPresent());
  }

  public List<UniqueRule> rulesOn(Bytes column) {
    return unique == null
        ? List.of()
        : unique.stream().filter(it -> it.column().equals(column)).toList();
  }
}
