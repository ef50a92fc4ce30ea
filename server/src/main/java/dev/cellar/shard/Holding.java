package dev.cellar.shard;

import dev.cellar.catalog.Datastore;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.TokenRange;
import dev.cellar.storage.Table;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A datastore on one shard. Its parts are sorted by range and do not overlap. */
public record Holding(Definition definition, Table table, List<Part> parts) {
  static Holding of(Definition definition, List<Part> parts) {
    return new Holding(
        definition, Table.of(definition.id(), Datastore.finalName(definition.name())), parts);
  }

  public @Nullable Part partAt(Bytes token) {
    return TokenRange.find(parts, Part::range, token);
  }

  public Optional<Part> part(long id) {
    return parts.stream().filter(part -> part.id() == id).findAny();
  }

  /** Puts the part in the place of all that it overlaps. */
  Holding with(Part part) {
    List<Part> changed = new ArrayList<>(parts);
    int same = Collections.binarySearch(parts, part, Comparator.comparing(it -> it.range().from()));
    if (same >= 0 && parts.get(same).range().equals(part.range())) {
      changed.set(same, part);
    } else {
      changed.removeIf(other -> other.range().overlaps(part.range()));
      changed.add(part);
      changed.sort(Comparator.comparing(it -> it.range().from()));
    }
    return new Holding(definition, table, changed);
  }

  Holding without(long id) {
    return new Holding(definition, table, parts.stream().filter(part -> part.id() != id).toList());
  }
}
