package dev.cellar.leaderless.ring;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.Node;
import dev.cellar.error.ProblemException;
import dev.cellar.model.Quorum;
import dev.cellar.rpc.WireCodec;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Decides what the ring becomes. */
public final class RingChanges {
  private RingChanges() {}

  /** Founds the ring for a new datastore if need be, or refuses one with too many replicas. */
  public static void admit(Catalog catalog, CatalogEditor edit, Quorum quorum) {
    List<RingMember> active = active(catalog);
    if (quorum.n() > active.size()) {
      throw ProblemException.badRequest(
          "n=%d is impossible on a cluster of %d: each replica needs a node; add nodes, or give a smaller n"
              .formatted(quorum.n(), active.size()));
    }
    RingState ring = RingState.of(catalog).filter(_ -> mostReplicas(catalog) > 0).orElse(null);
    if (ring == null) {
      edit.attach(RingState.ATTACHMENT, WireCodec.encode(founded(catalog)));
    } else if (quorum.n() > Math.min(ring.current().size(), ring.target().size())) {
      throw ProblemException.unavailable(
          "n=%d needs more nodes than are on the ring yet; they join it once they are up and have their data"
              .formatted(quorum.n()));
    }
  }

  /** Gives up the writes that only this silent node has, unless it is heard from again. */
  public static Catalog writeOff(Catalog catalog, String node) {
    RingState ring = RingState.of(catalog).orElse(null);
    if (ring == null || !ring.awaited().contains(node)) {
      return catalog;
    }
    Set<String> writtenOff =
        ids(ring.members(), id -> id.equals(node) || ring.writtenOff().contains(id));
    RingState changed =
        new RingState(
            ring.version(), ring.current(), ring.next(), ring.gone(), writtenOff, ring.upgrade());
    return catalog.edit().attach(RingState.ATTACHMENT, WireCodec.encode(changed)).done();
  }

  /**
   * The catalog with the ring's next state, or the same catalog. A node that is neither {@code up}
   * nor {@code dead} stays as it is. {@code streamed} says whether the next ring has all its data.
   */
  public static Catalog step(
      Catalog catalog, Set<String> up, Set<String> dead, Predicate<RingState> streamed, long now) {
    RingState ring = RingState.of(catalog).orElse(null);
    if (mostReplicas(catalog) == 0) {
      return ring == null ? catalog : catalog.edit().attach(RingState.ATTACHMENT, null).done();
    }
    if (ring == null) {
      return catalog.edit().attach(RingState.ATTACHMENT, WireCodec.encode(founded(catalog))).done();
    }

    Predicate<String> gone =
        id ->
            catalog.retired(id)
                || dead.contains(id)
                || (ring.gone().contains(id) && !up.contains(id));
    List<RingMember> wanted = wanted(catalog, ring, up, gone);
    List<RingMember> current = ring.current();
    List<RingMember> next = wanted.equals(current) ? null : wanted;
    long version = ring.version();
    CatalogEditor edit = catalog.edit();
    if (!Objects.equals(next, ring.next())) {
      version = catalog.epoch() + 1;
      edit.log(
          now, "ring-change", "the ring of leaderless datastores " + difference(current, wanted));
    } else if (next != null && streamed.test(ring)) {
      version = catalog.epoch() + 1;
      current = next;
      next = null;
      edit.log(
          now,
          "ring-done",
          "the ring of leaderless datastores has settled on %d nodes".formatted(current.size()));
    }
    List<RingMember> all = Stream.concat(current.stream(), wanted.stream()).toList();
    RingState changed =
        new RingState(
            version,
            current,
            next,
            ids(all, gone),
            ids(
                all,
                id -> catalog.retired(id) || (ring.writtenOff().contains(id) && !up.contains(id))),
            Objects.requireNonNullElse(
                ring.upgrade(), new RingState.Upgrade(now, catalog.nextId())));
    return changed.equals(ring)
        ? catalog
        : edit.attach(RingState.ATTACHMENT, WireCodec.encode(changed)).done();
  }

  /** Nodes that drain or are dead leave, unless some datastore would then have too few. */
  private static List<RingMember> wanted(
      Catalog catalog, RingState ring, Set<String> up, Predicate<String> gone) {
    Set<String> present = ids(ring.target(), _ -> true);
    Map<String, RingMember> byAddress = new TreeMap<>();
    active(catalog).stream()
        .filter(it -> up.contains(it.id()) || (present.contains(it.id()) && !gone.test(it.id())))
        .forEach(it -> byAddress.put(it.address(), it));
    int least = mostReplicas(catalog);
    for (RingMember kept :
        ring.current().stream().sorted(Comparator.comparing(it -> gone.test(it.id()))).toList()) {
      if (byAddress.size() < least) {
        byAddress.putIfAbsent(kept.address(), kept);
      }
    }
    return List.copyOf(byAddress.values());
  }

  private static RingState founded(Catalog catalog) {
    return new RingState(
        catalog.epoch() + 1,
        active(catalog),
        null,
        Set.of(),
        Set.of(),
        new RingState.Upgrade(0, 0));
  }

  private static List<RingMember> active(Catalog catalog) {
    return catalog.nodes().values().stream()
        .filter(node -> node.standing() == Node.Standing.ACTIVE)
        .map(RingMember::of)
        .sorted(Comparator.comparing(RingMember::address))
        .toList();
  }

  private static int mostReplicas(Catalog catalog) {
    return catalog.datastores().values().stream()
        .map(datastore -> datastore.settings().quorum())
        .filter(Objects::nonNull)
        .mapToInt(Quorum::n)
        .max()
        .orElse(0);
  }

  private static Set<String> ids(List<RingMember> members, Predicate<String> chosen) {
    return members.stream().map(RingMember::id).filter(chosen).collect(Collectors.toSet());
  }

  private static String difference(List<RingMember> from, List<RingMember> to) {
    StringJoiner words = new StringJoiner(" and ").setEmptyValue("stays as it was");
    those(to, from).ifPresent(joining -> words.add("takes in " + joining));
    those(from, to).ifPresent(leaving -> words.add("lets go of " + leaving));
    return words.toString();
  }

  private static Optional<String> those(List<RingMember> among, List<RingMember> except) {
    return among.stream()
        .filter(it -> !except.contains(it))
        .map(RingMember::id)
        .reduce((a, b) -> a + ", " + b);
  }
}
