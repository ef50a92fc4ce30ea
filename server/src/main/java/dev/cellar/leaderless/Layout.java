package dev.cellar.leaderless;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.Datastore;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.DatastoreSettings;
import dev.cellar.cell.Partitioning;
import dev.cellar.cell.Quorum;
import dev.cellar.cell.TokenRange;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Where one datastore's partitions lie under one state of the ring. */
record Layout(Datastore datastore, RingState ring, List<Home> homes) {
  /**
   * A partition and its replicas on the current ring and on the next, which are the same at rest.
   *
   * @param all those on either ring
   */
  record Home(
      int partition, TokenRange range, List<Member> current, List<Member> next, List<Member> all) {
    boolean isCurrent(String node) {
      return among(current, node);
    }

    boolean includes(String node) {
      return among(all, node);
    }

    private static boolean among(List<Member> members, String node) {
      return members.stream().anyMatch(member -> member.id().equals(node));
    }
  }

  static Layout of(Datastore datastore, RingState state, Ring current, Ring next) {
    DatastoreSettings settings = datastore.settings();
    int n = requireNonNull(settings.quorum()).n();
    List<List<Member>> before = current.place(datastore.id(), settings.partitions(), n);
    List<List<Member>> after =
        next.equals(current) ? before : next.place(datastore.id(), settings.partitions(), n);
    List<Home> homes = new ArrayList<>();
    for (TokenRange range :
        settings.partitioning() == Partitioning.RANGE
            ? TokenRange.overText(settings.partitions())
            : TokenRange.evenly(settings.partitions())) {
      List<Member> now = before.get(homes.size());
      List<Member> then = after.get(homes.size());
      List<Member> all = Stream.concat(now.stream(), then.stream()).distinct().toList();
      homes.add(new Home(homes.size(), range, now, then, all));
    }
    return new Layout(datastore, state, List.copyOf(homes));
  }

  long id() {
    return datastore.id();
  }

  long version() {
    return ring.version();
  }

  Hiding hiding() {
    RingState.Upgrade upgrade = ring.upgrade();
    return new Hiding(upgrade == null || id() >= upgrade.nextId() ? 0 : upgrade.time());
  }

  Quorum quorum() {
    return requireNonNull(datastore.settings().quorum());
  }

  Home home(long partition) {
    return homes.get((int) partition);
  }

  Home homeOf(CellKey key) {
    return requireNonNull(TokenRange.find(homes, Home::range, key.token()));
  }

  /**
   * The nodes that must stream a partition before the next ring can take over. One that is written
   * off only keeps a place there, and counts for no read.
   */
  Set<Member> newcomers() {
    return homes.stream()
        .flatMap(home -> home.next.stream().filter(member -> !home.isCurrent(member.id())))
        .filter(member -> !ring.writtenOff().contains(member.id()))
        .collect(Collectors.toSet());
  }
}
