package dev.cellar.catalog;

import dev.cellar.util.SharedMap;
import java.util.AbstractMap;
import java.util.AbstractSet;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.pcollections.HashTreePMap;
import org.pcollections.PMap;
import org.pcollections.TreePMap;

/**
 * A catalog's datastores by name, in the order of their ids. It is persistent and indexed, so that
 * neither a change nor a look-up walks them all.
 */
final class Datastores extends AbstractMap<String, DatastoreDescriptor> {
  /** The name counts too, since an id has two while an edit renames its datastore. */
  private record Key(long id, String name) {
    static final Comparator<Key> ORDER = Comparator.comparingLong(Key::id).thenComparing(Key::name);
  }

  private static final TreePMap<Key, DatastoreDescriptor> UNFILLED = TreePMap.empty(Key.ORDER);

  static final Datastores NONE =
      new Datastores(SharedMap.empty(), UNFILLED, UNFILLED, HashTreePMap.empty());

  final SharedMap<String, DatastoreDescriptor> byName;
  private final TreePMap<Key, DatastoreDescriptor> byId;
  private final TreePMap<Key, DatastoreDescriptor> byOwner;
  private final PMap<String, Integer> partitionsByShard;

  private Datastores(
      SharedMap<String, DatastoreDescriptor> byName,
      TreePMap<Key, DatastoreDescriptor> byId,
      TreePMap<Key, DatastoreDescriptor> byOwner,
      PMap<String, Integer> partitionsByShard) {
    this.byName = byName;
    this.byId = byId;
    this.byOwner = byOwner;
    this.partitionsByShard = partitionsByShard;
  }

  static Datastores of(Map<String, DatastoreDescriptor> map) {
    if (map instanceof Datastores indexed) {
      return indexed;
    }
    Datastores result = NONE;
    for (DatastoreDescriptor datastore : map.values()) {
      result = result.plus(datastore);
    }
    return result;
  }

  Datastores plus(DatastoreDescriptor datastore) {
    String name = datastore.name();
    Datastores rest = minus(name);
    return new Datastores(
        rest.byName.plus(name, datastore),
        rest.byId.plus(new Key(datastore.id(), name), datastore),
        rest.byOwner.plus(new Key(datastore.owner(), name), datastore),
        rest.counting(datastore, 1));
  }

  Datastores minus(String name) {
    DatastoreDescriptor old = byName.get(name);
    return old == null
        ? this
        : new Datastores(
            byName.minus(name),
            byId.minus(new Key(old.id(), name)),
            byOwner.minus(new Key(old.owner(), name)),
            counting(old, -1));
  }

  Optional<DatastoreDescriptor> withId(long id) {
    return Optional.ofNullable(byId.ceilingEntry(new Key(id, "")))
        .map(Entry::getValue)
        .filter(datastore -> datastore.id() == id);
  }

  List<DatastoreDescriptor> ownedBy(long id) {
    return List.copyOf(byOwner.subMap(new Key(id, ""), new Key(id + 1, "")).values());
  }

  int partitionsOn(String shard) {
    return partitionsByShard.getOrDefault(shard, 0);
  }

  @Override
  public @Nullable DatastoreDescriptor get(Object name) {
    return byName.get(name);
  }

  @Override
  public boolean containsKey(Object name) {
    return byName.containsKey(name);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Datastores datastores
        ? byName.equals(datastores.byName)
        : super.equals(other);
  }

  @Override
  public int hashCode() {
    return byName.hashCode();
  }

  @Override
  public Set<Entry<String, DatastoreDescriptor>> entrySet() {
    return new AbstractSet<>() {
      @Override
      public Iterator<Entry<String, DatastoreDescriptor>> iterator() {
        return byId.values().stream().map(it -> Map.entry(it.name(), it)).iterator();
      }

      @Override
      public int size() {
        return byName.size();
      }
    };
  }

  private PMap<String, Integer> counting(DatastoreDescriptor datastore, int sign) {
    PMap<String, Integer> counts = partitionsByShard;
    for (Partition partition : datastore.partitions()) {
      counts = counts.plus(partition.shard(), counts.getOrDefault(partition.shard(), 0) + sign);
    }
    return counts;
  }
}
