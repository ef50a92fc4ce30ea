package dev.cellar.catalog;

import dev.cellar.util.Bytes;
import dev.cellar.util.SharedMap;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What turns one catalog into another. It names values and not operations, so applying it needs no
 * logic that could differ between builds.
 *
 * @param base the version that it applies to, or null if it holds the whole catalog
 * @param changed the new catalog, less the datastores, events and attachments that the base has
 *     too. The nodes are always there, since copies of one version may differ in their addresses.
 * @param keptEvents how many of the base's latest events come before the new ones
 */
public record CatalogDiff(
    Catalog.@Nullable Version base,
    Catalog changed,
    List<String> removedDatastores,
    List<String> removedAttachments,
    int keptEvents) {

  public static CatalogDiff whole(Catalog catalog) {
    return new CatalogDiff(null, catalog, List.of(), List.of(), 0);
  }

  public static CatalogDiff between(Catalog old, Catalog next) {
    Datastores put = Datastores.NONE;
    List<String> removed = new ArrayList<>();
    for (SharedMap.Change<String, DatastoreDescriptor> change :
        next.byName().changesSince(old.byName())) {
      DatastoreDescriptor datastore = change.after();
      if (datastore == null) {
        removed.add(change.key());
      } else {
        put = put.plus(datastore);
      }
    }
    Map<String, Bytes> attached = new HashMap<>(next.attachments());
    attached.entrySet().removeAll(old.attachments().entrySet());
    int kept = overlap(old.events(), next.events());
    List<Event> events = List.copyOf(next.events().subList(kept, next.events().size()));
    return new CatalogDiff(
        old.version(),
        holding(next, put, events, attached),
        removed,
        old.attachments().keySet().stream()
            .filter(it -> !next.attachments().containsKey(it))
            .toList(),
        kept);
  }

  /** It refuses any catalog but its base. */
  public Catalog applyTo(Catalog old) {
    if (base == null) {
      return changed;
    }
    if (!base.equals(old.version())) {
      throw new IllegalArgumentException("a change of " + base + " does not fit " + old.version());
    }
    Datastores datastores = Datastores.of(old.datastores());
    for (String name : removedDatastores) {
      datastores = datastores.minus(name);
    }
    for (DatastoreDescriptor datastore : changed.datastores().values()) {
      datastores = datastores.plus(datastore);
    }
    Map<String, Bytes> attachments = new HashMap<>(old.attachments());
    removedAttachments.forEach(attachments::remove);
    attachments.putAll(changed.attachments());
    List<Event> events =
        Stream.concat(last(old.events(), keptEvents).stream(), changed.events().stream()).toList();
    return holding(changed, datastores, events, attachments);
  }

  /** How many events end the old list and begin the new one. */
  private static int overlap(List<Event> old, List<Event> next) {
    int count = old.isEmpty() ? 0 : next.lastIndexOf(old.getLast()) + 1;
    return count <= old.size() && last(old, count).equals(next.subList(0, count)) ? count : 0;
  }

  private static List<Event> last(List<Event> events, int count) {
    return events.subList(events.size() - count, events.size());
  }

  private static Catalog holding(
      Catalog rest, Datastores datastores, List<Event> events, Map<String, Bytes> attachments) {
    return new Catalog(
        rest.cluster(),
        rest.epoch(),
        rest.level(),
        rest.nextId(),
        rest.nextNode(),
        rest.nextShard(),
        rest.settings(),
        rest.voters(),
        rest.nodes(),
        rest.shards(),
        datastores,
        rest.moves(),
        rest.splits(),
        events,
        Map.copyOf(attachments));
  }
}
