package dev.cellar.shard.state;

import dev.cellar.catalog.DatastoreNames;
import dev.cellar.model.CellVersion;
import dev.cellar.model.TokenRange;
import dev.cellar.sql.CellTable;
import dev.cellar.sql.EntryTable;
import dev.cellar.sql.Sql;
import dev.cellar.util.Bytes;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A datastore on one shard. Its parts are sorted by range and do not overlap. */
public record DatastoreState(
    DatastoreDefinition definition, CellTable table, List<PartitionState> parts) {
  public static DatastoreState of(DatastoreDefinition definition, List<PartitionState> parts) {
    return new DatastoreState(
        definition,
        CellTable.of(definition.id(), DatastoreNames.finalName(definition.name())),
        parts);
  }

  /** Whether it is an index, whose data is in {@link #entries} and not in cells. */
  public boolean isIndex() {
    return DatastoreNames.isIndex(definition.name());
  }

  public EntryTable entries() {
    return EntryTable.beside(table);
  }

  /** Until it may have rows, its tables need not exist. They cost far more than all the rest. */
  public boolean needsTables() {
    return isIndex() || anyPart(part -> part.extent().lastPosition() > 0);
  }

  public boolean anyPart(Predicate<PartitionState> test) {
    return parts.stream().anyMatch(test);
  }

  public void createTables(Sql sql) throws SQLException {
    table.create(sql);
    if (isIndex()) {
      entries().create(sql);
    }
  }

  /** The highest {@link PartitionState.Extent#purgedVersion} of its partitions here. */
  public long highestPurgedVersion() {
    return parts.stream().mapToLong(part -> part.extent().purgedVersion()).max().orElse(0);
  }

  public @Nullable PartitionState partitionAt(Bytes token) {
    return TokenRange.find(parts, PartitionState::range, token);
  }

  public Optional<PartitionState> part(long id) {
    return parts.stream().filter(part -> part.id() == id).findAny();
  }

  DatastoreState appending(List<CellVersion> cells) {
    List<PartitionState> changed = new ArrayList<>(parts);
    for (CellVersion cell : cells) {
      Bytes token = cell.key().token();
      int at = TokenRange.firstEndingAfter(token, parts, PartitionState::range);
      PartitionState part = changed.get(at);
      if (part.id() != cell.partition()
          || !part.range().contains(token)
          || cell.position() <= part.extent().lastPosition()) {
        throw new IllegalStateException(
            "position %d is out of place in partition %d".formatted(cell.position(), part.id()));
      }
      changed.set(at, part.with(part.extent().adding(cell)));
    }
    return new DatastoreState(definition, table, changed);
  }

  /** Puts the part in the place of all that it overlaps. */
  DatastoreState with(PartitionState part) {
    List<PartitionState> changed = new ArrayList<>(parts);
    int same = Collections.binarySearch(parts, part, Comparator.comparing(it -> it.range().from()));
    if (same >= 0 && parts.get(same).range().equals(part.range())) {
      changed.set(same, part);
    } else {
      changed.removeIf(other -> other.range().overlaps(part.range()));
      changed.add(part);
      changed.sort(Comparator.comparing(it -> it.range().from()));
    }
    return new DatastoreState(definition, table, changed);
  }

  DatastoreState without(long id) {
    return new DatastoreState(
        definition, table, parts.stream().filter(part -> part.id() != id).toList());
  }
}
