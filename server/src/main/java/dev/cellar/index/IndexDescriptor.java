package dev.cellar.index;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.catalog.UniqueConstraint;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * An index as the catalog has it.
 *
 * @param entries the datastore that holds it; its id tells apart indexes that had the same name
 * @param chosenRate the {@link #backfillRate} that was asked for, or {@link #DEFAULT_RATE}
 * @param ready whether the backfill has ended
 */
public record IndexDescriptor(
    DatastoreDescriptor base,
    DatastoreDescriptor entries,
    IndexDefinition definition,
    int chosenRate,
    boolean ready) {
  public static final String ATTACHMENT = "index";

  /** No rate was chosen. The default then applies, but only while a shard has other work. */
  static final int DEFAULT_RATE = 0;

  private static final int DEFAULT_VERSIONS_PER_SECOND = 50_000;

  private record StoredIndex(IndexDefinition definition, int backfillRate, boolean ready) {}

  /** Every query needs its index's definition. An entry goes with the catalogs that have it. */
  private static final LoadingCache<Bytes, StoredIndex> DECODED =
      Caffeine.newBuilder()
          .weakKeys()
          .executor(Runnable::run)
          .build(attachment -> WireCodec.decode(attachment, StoredIndex.class));

  /** The indexes of a datastore, in order of name. */
  public static List<IndexDescriptor> allOf(Catalog catalog, DatastoreDescriptor base) {
    return catalog.ownedBy(base.id()).stream()
        .filter(IndexDescriptor::holdsEntries)
        .map(it -> of(base, it))
        .toList();
  }

  static Optional<IndexDescriptor> named(Catalog catalog, String base, String name) {
    return stored(catalog, DatastoreNames.index(base, name));
  }

  /** The index that the datastore with this name holds, if it is one. */
  static Optional<IndexDescriptor> stored(Catalog catalog, String datastore) {
    DatastoreDescriptor entries = catalog.datastores().get(datastore);
    if (entries == null || !holdsEntries(entries)) {
      return Optional.empty();
    }
    return Optional.ofNullable(catalog.datastores().get(DatastoreNames.baseOfIndex(datastore)))
        .filter(base -> base.id() == entries.owner() && base.usable())
        .map(base -> of(base, entries));
  }

  /** Whether the index is gone. It is false if the catalog is too old to know of the index. */
  static boolean dropped(Catalog catalog, long id) {
    return id < catalog.nextId()
        && catalog
            .datastore(id)
            .filter(it -> it.state() != DatastoreDescriptor.State.DROPPING)
            .isEmpty();
  }

  static IndexDescriptor of(DatastoreDescriptor base, DatastoreDescriptor entries) {
    StoredIndex stored = DECODED.get(requireNonNull(entries.attachments().get(ATTACHMENT)));
    return new IndexDescriptor(base, entries, stored.definition, stored.backfillRate, stored.ready);
  }

  static Map<String, Bytes> attachments(IndexDefinition definition, int rate, boolean ready) {
    return Map.of(ATTACHMENT, WireCodec.encode(new StoredIndex(definition, rate, ready)));
  }

  /** The attachments for an empty copy of an index's datastore, which then builds by itself. */
  public static Map<String, Bytes> rebuilding(Map<String, Bytes> attachments) {
    StoredIndex stored =
        WireCodec.decode(requireNonNull(attachments.get(ATTACHMENT)), StoredIndex.class);
    return attachments(stored.definition, stored.backfillRate, false);
  }

  /** The most versions a second that the backfill reads, over all shards. */
  public int backfillRate() {
    return chosenRate == DEFAULT_RATE ? DEFAULT_VERSIONS_PER_SECOND : chosenRate;
  }

  public long id() {
    return entries.id();
  }

  public String name() {
    return DatastoreNames.shortName(entries.name());
  }

  /** What makes it unique, once its base has that. */
  Optional<UniqueConstraint> constraintIn(DatastoreDescriptor datastore) {
    return UniqueConstraint.named(datastore, name())
        .filter(it ->
            definition.unique()
                && it.rule().column().equals(definition.column())
                && it.rule().fields().equals(definition.fields()));
  }

  static boolean holdsUnique(DatastoreDescriptor datastore) {
    return holdsEntries(datastore)
        && DECODED.get(requireNonNull(datastore.attachments().get(ATTACHMENT))).definition.unique();
  }

  EntryLayout layout() {
    return new EntryLayout(definition);
  }

  private static boolean holdsEntries(DatastoreDescriptor datastore) {
    return datastore.state() != DatastoreDescriptor.State.DROPPING
        && datastore.attachments().containsKey(ATTACHMENT);
  }
}
